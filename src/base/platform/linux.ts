import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { markIn } from "./mark.ts";
import type { Platform } from "./types.ts";

const ENDED_OR_FOREIGN = ["ENOENT", "ESRCH", "EACCES", "EPERM"];

let bootId: string | undefined;

/** Returns "" if the process has just ended or belongs to another user. */
function readProc(pid: number | string, file: string): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, "utf8");
  } catch (error) {
    if (ENDED_OR_FOREIGN.includes((error as NodeJS.ErrnoException).code as string)) return "";
    throw error;
  }
}

/**
 * Returns the fields of `/proc/<pid>/stat` from the state onward. The program's name comes before it in brackets, and
 * may contain any character.
 */
function statFields(pid: number | string): string[] | undefined {
  const stat = readProc(pid, "stat");
  return stat ? stat.slice(stat.lastIndexOf(")") + 2).split(" ") : undefined;
}

export const linux: Platform = {
  folders: (home, env) => ({
    config: join(env.XDG_CONFIG_HOME || join(home, ".config"), "pawl"),
    state: join(env.XDG_STATE_HOME || join(home, ".local", "state"), "pawl"),
  }),

  // Containers may share a host name while their pids differ, so the name includes the pid namespace.
  machine: () => `${hostname()}/${readlinkSync("/proc/self/ns/pid").slice(5, -1)}`,

  inspect(pid) {
    bootId ??= readFileSync("/proc/sys/kernel/random/boot_id", "utf8").slice(0, 8);
    const fields = statFields(pid);
    return fields && { started: `${bootId}.${fields[19]}`, state: fields[0] as string };
  },

  list: (variable) =>
    readdirSync("/proc").flatMap((pid) => {
      const fields = /^\d/.test(pid) && statFields(pid);
      if (!fields) return [];
      const mark = markIn(readProc(pid, "environ"), "\0", variable);
      return { pid: Number(pid), parent: Number(fields[1]), session: Number(fields[3]), mark };
    }),
};
