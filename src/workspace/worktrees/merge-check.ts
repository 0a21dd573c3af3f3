import type { Command } from "../../plan/plan.ts";
import type { UnitControl, UnitRequest } from "../../process/unit.ts";
import { Checkout } from "./checkout.ts";

function scratchOf({ services, record }: Checkout): Checkout {
  const { runId, rootId, name, path, origin, setup, copy, checks } = record;
  return new Checkout(services, { runId, rootId, name: `${name}/land~${checks?.count}`, path, origin, setup, copy });
}

/** Stops the last check if it is still running, and removes its temporary worktree. */
export async function dropCheck(checkout: Checkout): Promise<void> {
  const { checks } = checkout.record;
  if (checks?.files === undefined) return;
  // Save this first, so that after a crash a check whose files were removed is never adopted.
  checkout.save({ checks: { ...checks, files: "" } });
  await scratchOf(checkout).forget();
  checkout.save({ checks: { count: checks.count } });
}

/**
 * Runs the gate's command on a copy of the merged files, and returns why it failed. A check that outlived its `pawl`
 * process is adopted.
 */
export async function checkMerged(
  checkout: Checkout,
  merged: string,
  request: UnitRequest & { command: Command },
  { signal, emit }: UnitControl,
): Promise<string | undefined> {
  const { files } = checkout.services.store.read(merged);
  if (checkout.record.checks?.files !== files) {
    await dropCheck(checkout);
    checkout.save({ checks: { count: (checkout.record.checks?.count ?? 0) + 1, files } });
  }
  const { runId, name, checks } = checkout.record;
  try {
    const scratch = scratchOf(checkout);
    const own = { ...request, runId, name: `${name}/land`, attempt: checks?.count as number, cwd: scratch.cwd };
    const failure = await scratch.open(merged, request, { signal, emit });
    scratch.admit(own);
    const ran = failure ?? (await checkout.services.check(own, { signal, emit }, await scratch.secretsInFiles()));
    if (!ran.ok) return `${ran.message}\n${ran.tail ?? ""}`;
    return ran.value.passed ? undefined : (ran.value.feedback ?? "");
  } finally {
    await dropCheck(checkout);
  }
}
