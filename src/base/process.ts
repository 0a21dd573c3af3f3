import { spawnSync } from "node:child_process";
import { readFileSync, readlinkSync } from "node:fs";
import { hostname } from "node:os";

/** Names one process for all time. A pid alone is not enough, because pids are used again. */
export interface ProcessId {
  pid: number;
  started: string;
}

let bootId: string | undefined;

function linuxStart(pid: number): string | undefined {
  bootId ??= readFileSync("/proc/sys/kernel/random/boot_id", "latin1").slice(0, 8);
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, "latin1");
    // The program's name stands in brackets and may hold anything, so count the fields from its end.
    const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
    return fields[0] === "Z" ? undefined : `${bootId}.${fields[19]}`;
  } catch {
    return undefined;
  }
}

function psStart(pid: number): string | undefined {
  const env = { PATH: "/bin:/usr/bin", LC_ALL: "C", TZ: "UTC" };
  const line = spawnSync("ps", ["-o", "stat=,lstart=", "-p", String(pid)], { encoding: "utf8", env }).stdout?.trim();
  return !line || line.startsWith("Z") ? undefined : line.replace(/^\S+\s+/, "");
}

/** The live process that has this pid, if there is one. */
export function identify(pid: number): ProcessId | undefined {
  const started = process.platform === "linux" ? linuxStart(pid) : psStart(pid);
  return started === undefined ? undefined : { pid, started };
}

/** A stopped process is alive; one that has ended and is not yet reaped is not. */
export function isAlive({ pid, started }: ProcessId): boolean {
  return identify(pid)?.started === started;
}

/** Equal for two processes that can see each other's pids. Containers may share a host name, and not their pids. */
export function machineName(): string {
  return process.platform === "linux" ? `${hostname()}/${readlinkSync("/proc/self/ns/pid").slice(5, -1)}` : hostname();
}
