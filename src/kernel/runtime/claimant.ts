import { randomUUID } from "node:crypto";
import { identify, machineName, type ProcessId, stateOf } from "../../base/process.ts";
import type { Claimant } from "../state/run.ts";

const LOCAL_LEASE_MS = 30_000;

/** A worker cannot tell a server that is away from being cut off, so only a longer lease lets steps outlast a fail-over. */
const SHARED_LEASE_MS = 180_000;

/**
 * On one machine the operating system decides: a dead owner is seen at once, and a live one is left alone, however long
 * it slept or computed. A queue does not wait for a stopped process beyond its lease, but a terminal does.
 */
export function thisProcess(isExecuting: (id: string) => boolean, isDatabaseShared: boolean): Claimant {
  const here = machineName();
  const self = JSON.stringify({ machine: here, ...identify(process.pid), kernel: randomUUID().slice(0, 8) });
  return {
    owner: self,
    leaseMs: isDatabaseShared ? SHARED_LEASE_MS : LOCAL_LEASE_MS,
    sees({ id, queue, owner }) {
      // A run that this process failed to let go of must not be its own for ever.
      if (owner === self) return isExecuting(id) || undefined;
      const { machine, ...process } = JSON.parse(owner) as ProcessId & { machine: string };
      if (machine !== here) return undefined;
      const state = stateOf(process);
      return state === "stopped" && queue !== null ? undefined : state !== "gone";
    },
  };
}
