import { spawnSync } from "node:child_process";
import { readFileSync, readlinkSync } from "node:fs";
import { hostname } from "node:os";

/** Names one process for all time. A pid alone is not enough, because pids are used again. */
export interface ProcessId {
  pid: number;
  started: string;
}

/** When a process started, and the letter that `ps` gives for its state. */
type Sighting = { started: string; state: string } | undefined;

let bootId: string | undefined;

function askLinux(pid: number): Sighting {
  bootId ??= readFileSync("/proc/sys/kernel/random/boot_id", "latin1").slice(0, 8);
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, "latin1");
    // The program's name stands in brackets and may hold anything, so count the fields from its end.
    const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
    return { started: `${bootId}.${fields[19]}`, state: fields[0] as string };
  } catch {
    return undefined;
  }
}

function askPs(pid: number): Sighting {
  const env = { PATH: "/bin:/usr/bin", LC_ALL: "C", TZ: "UTC" };
  const line = spawnSync("ps", ["-o", "stat=,lstart=", "-p", String(pid)], { encoding: "utf8", env }).stdout?.trim();
  return line ? { started: line.replace(/^\S+\s+/, ""), state: line.charAt(0) } : undefined;
}

function sight(pid: number): Sighting {
  const seen = process.platform === "linux" ? askLinux(pid) : askPs(pid);
  return seen?.state === "Z" ? undefined : seen;
}

/** The live process that has this pid, if there is one. */
export function identify(pid: number): ProcessId | undefined {
  const seen = sight(pid);
  return seen && { pid, started: seen.started };
}

/** `stopped` is by a signal or a debugger. One that has ended and is not yet reaped is gone. */
export function stateOf({ pid, started }: ProcessId): "alive" | "stopped" | "gone" {
  const seen = sight(pid);
  if (seen?.started !== started) return "gone";
  return seen.state.toUpperCase() === "T" ? "stopped" : "alive";
}

/** A stopped process is alive. */
export function isAlive(id: ProcessId): boolean {
  return stateOf(id) !== "gone";
}

/** Equal for two processes that can see each other's pids. Containers may share a host name, and not their pids. */
export function machineName(): string {
  return process.platform === "linux" ? `${hostname()}/${readlinkSync("/proc/self/ns/pid").slice(5, -1)}` : hostname();
}
