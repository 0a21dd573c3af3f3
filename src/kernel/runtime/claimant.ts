import { identify, isAlive, machineName, type ProcessId } from "../../base/process.ts";
import type { Claimant } from "../state/run.ts";

export const DEFAULT_LEASE_MS = 30_000;

export function thisProcess(leaseMs: number): Claimant {
  const here = machineName();
  return {
    owner: JSON.stringify({ machine: here, ...identify(process.pid) }),
    leaseMs,
    sees(owner) {
      const { machine, ...id } = JSON.parse(owner) as ProcessId & { machine: string };
      return machine === here ? isAlive(id) : undefined;
    },
  };
}
