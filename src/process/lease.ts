// When a queued run's lease expires it passes to another machine, so its processes here must be gone by then. The
// supervisor ends them, because Pawl may be dead or frozen. The expiry is stored as a file's modification time, so that
// any Pawl process on this machine that holds the run can extend it.
import { closeSync, openSync, statSync, utimesSync } from "node:fs";
import { dirname, join } from "node:path";

const POLL_MS = 50;
const LONGEST_GRACE_MS = 2000;

export interface Lease {
  file: string;
  /** The time between SIGTERM and SIGKILL. SIGTERM is sent twice this long before the lease expires. */
  graceMs: number;
}

function endOf(file: string): number {
  return statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0;
}

/** Writes each renewal of the lease to its file, until `stop` is called. */
export function publishLease(spool: string, leaseLeft: () => number): { lease: Lease; stop(): void } {
  const file = join(dirname(spool), "lease");
  let told = 0;
  const tell = (): void => {
    const end = Date.now() + leaseLeft();
    if (end < told + POLL_MS) return;
    // A process that wakes from a freeze must not shorten the lease that its successor has written.
    if (end > endOf(file)) utimesSync(file, end / 1000, end / 1000);
    told = end;
  };
  closeSync(openSync(file, "a", 0o600));
  tell();
  const timer = setInterval(() => {
    try {
      tell();
    } catch {
      // If the file cannot be updated, the lease expires and the supervisor ends the process, which is safe.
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

/** Calls back in the supervisor when the lease is about to expire. Returns a function that cancels this. */
export function onExpiring(lease: Lease, callback: () => void): () => void {
  let timer: NodeJS.Timeout;
  // The clock is checked every second, because timers pause while a machine sleeps and leases do not.
  const arm = (): void => {
    timer = setTimeout(() => (isExpiring(lease) ? callback() : arm()), Math.min(timeUntilStop(lease), 1000));
  };
  arm();
  return () => clearTimeout(timer);
}
