// A queued run passes to another machine when its lease runs out, and by then its processes here must be gone. The
// supervisor sees to that, since the engine may be dead or frozen. The lease's end is the time on a file in the run's
// folder, so that whichever engine on this machine holds the run can move it on.
import { closeSync, openSync, statSync, utimesSync } from "node:fs";
import { dirname, join } from "node:path";

const POLL_MS = 50;
const LONGEST_GRACE_MS = 2000;

export interface Lease {
  file: string;
  /** From SIGTERM to SIGKILL. The first is sent twice this long before the lease ends. */
  graceMs: number;
}

function endOf(file: string): number {
  return statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0;
}

/** The engine's side: passes on each renewal until `stop` is called. */
export function publishLease(spool: string, leaseLeft: () => number): { lease: Lease; stop(): void } {
  const file = join(dirname(spool), "lease");
  let told = 0;
  const tell = (): void => {
    const end = Date.now() + leaseLeft();
    if (end < told + POLL_MS) return;
    // An engine that thaws must not take back what its successor has written.
    if (end > endOf(file)) utimesSync(file, end / 1000, end / 1000);
    told = end;
  };
  closeSync(openSync(file, "a", 0o600));
  tell();
  const timer = setInterval(() => {
    try {
      tell();
    } catch {
      // The supervisor ends the process, which is the safe thing.
    }
  }, POLL_MS);
  const graceMs = Math.max(0, Math.min(LONGEST_GRACE_MS, leaseLeft() / 8));
  return { lease: { file, graceMs }, stop: () => clearInterval(timer) };
}

function timeUntilStop({ file, graceMs }: Lease): number {
  return endOf(file) - 2 * graceMs - Date.now();
}

export function isExpiring(lease: Lease): boolean {
  return timeUntilStop(lease) <= 0;
}

/** The supervisor's side: calls back once the lease is about to end. Returns the function that calls it off. */
export function onExpiring(lease: Lease, callback: () => void): () => void {
  let timer: NodeJS.Timeout;
  // Timers stand still while a machine sleeps, and leases do not.
  const arm = (): void => {
    timer = setTimeout(() => (isExpiring(lease) ? callback() : arm()), Math.min(timeUntilStop(lease), 1000));
  };
  arm();
  return () => clearTimeout(timer);
}
