import { platform } from "./platform/index.ts";

/** Identifies a process uniquely. A pid alone is not enough, because pids are reused. */
export interface ProcessId {
  pid: number;
  /** The start time. If the system does not report it, only the pid is compared. */
  started?: string;
}

function exists(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "EPERM";
  }
}

/**
 * Inspecting can fail, for example when descriptors run out. That must not count as the process's death, or its work
 * would start twice.
 */
function inspect(pid: number): { started?: string; state?: string } | undefined {
  try {
    const seen = platform.inspect(pid);
    return seen?.state === "Z" ? undefined : seen;
  } catch {
    return exists(pid) ? {} : undefined;
  }
}

/** Returns the live process that has this pid, if there is one. */
export function identify(pid: number): ProcessId | undefined {
  const seen = inspect(pid);
  return seen && { pid, started: seen.started };
}

/** `stopped` means paused by a signal or a debugger. A zombie process counts as gone. */
export function stateOf({ pid, started }: ProcessId): "alive" | "stopped" | "gone" {
  const seen = inspect(pid);
  if (!seen || (started && seen.started && seen.started !== started)) return "gone";
  return seen.state?.toUpperCase() === "T" ? "stopped" : "alive";
}

/** A stopped process counts as alive. */
export function isAlive(id: ProcessId): boolean {
  return stateOf(id) !== "gone";
}

/** Returns this machine's name. Two processes with the same machine name can check whether the other is alive. */
export function machineName(): string {
  return platform.machine();
}
