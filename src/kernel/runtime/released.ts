import { setTimeout as sleep } from "node:timers/promises";
import { getRun } from "../state/reads.ts";
import { type Claimant, isHeld } from "../state/run.ts";
import type { Store } from "../store/store.ts";

const POLL_MS = 20;

/** Waits until the owner of a canceled run has released it or died. A death sends no notification, so this polls. */
export async function waitForRelease(
  store: Store,
  id: string,
  claimant: Claimant,
  keepsWaiting = () => true,
): Promise<void> {
  while (keepsWaiting()) {
    const run = await store.read(getRun(id));
    if (run.status !== "canceled" || !isHeld(run, claimant, store.clock.now())) return;
    await sleep(POLL_MS);
  }
}
