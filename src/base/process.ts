import { platform } from "./platform/index.ts";

/** Names one process for all time. A pid alone is not enough, because pids are used again. */
export interface ProcessId {
  pid: number;
  /** Missing when the system would not tell. The pid must then do. */
  started?: string;
}

function exists(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "EPERM";
  }
}

/** A look that fails, as it does when descriptors run out, must not pass for a death: the work would start twice. */
function inspect(pid: number): { started?: string; state?: string } | undefined {
  try {
    const seen = platform.inspect(pid);
    return seen?.state === "Z" ? undefined : seen;
  } catch {
    return exists(pid) ? {} : undefined;
  }
}

/** The live process that has this pid, if there is one. */
export function identify(pid: number): ProcessId | undefined {
  const seen = inspect(pid);
  return seen && { pid, started: seen.started };
}

/** `stopped` is by a signal or a debugger. One that has ended and is not yet reaped is gone. */
export function stateOf({ pid, started }: ProcessId): "alive" | "stopped" | "gone" {
  const seen = inspect(pid);
  if (!seen || (started && seen.started && seen.started !== started)) return "gone";
  return seen.state?.toUpperCase() === "T" ? "stopped" : "alive";
}

/** A stopped process is alive. */
export function isAlive(id: ProcessId): boolean {
  return stateOf(id) !== "gone";
}

/** Equal for two processes that can each tell whether the other lives. */
export function machineName(): string {
  return platform.machine();
}
