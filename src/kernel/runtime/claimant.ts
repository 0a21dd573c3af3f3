import { randomUUID } from "node:crypto";
import { identify, machineName, type ProcessId, stateOf } from "../../base/process.ts";
import type { Claimant } from "../state/run.ts";

const LOCAL_LEASE_MS = 30_000;

/**
 * A worker cannot tell a server outage from its own lost connection, so only a long lease lets steps survive a
 * failover.
 */
const SHARED_LEASE_MS = 180_000;

/**
 * Returns the claimant for this process. For an owner on the same machine it asks the operating system, so a dead owner
 * is noticed at once and a live one keeps its run however long it slept or computed. The exception is a suspended
 * process, which keeps a queued run only until its lease expires.
 */
export function thisProcess(isExecuting: (id: string) => boolean, isDatabaseShared: boolean): Claimant {
  const here = machineName();
  const self = JSON.stringify({ machine: here, ...identify(process.pid), kernel: randomUUID().slice(0, 8) });
  return {
    owner: self,
    leaseMs: isDatabaseShared ? SHARED_LEASE_MS : LOCAL_LEASE_MS,
    isOwnerAlive({ id, queue, owner }) {
      // If this process failed to release a run that it no longer executes, the lease decides, so that the run is not
      // stuck.
      if (owner === self) return isExecuting(id) || undefined;
      const { machine, ...process } = JSON.parse(owner) as ProcessId & { machine: string };
      if (machine !== here) return undefined;
      const state = stateOf(process);
      return state === "stopped" && queue !== null ? undefined : state !== "gone";
    },
  };
}
