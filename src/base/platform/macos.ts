import { hostname } from "node:os";
import { join } from "node:path";
import { markIn } from "./mark.ts";
import type { Platform } from "./types.ts";

/** `ps` must print the same start time for every caller, and it leaves paths unescaped only in a UTF-8 locale. */
const PS_ENVIRONMENT = { LC_CTYPE: "en_US.UTF-8", TZ: "UTC" };

export function macos(program = "/bin/ps"): Platform {
  function ps(...args: string[]): string {
    // The module is loaded here so that it does not slow start-up on Linux.
    const { spawnSync } = process.getBuiltinModule("node:child_process");
    const options = { encoding: "utf8", env: PS_ENVIRONMENT, maxBuffer: Number.POSITIVE_INFINITY } as const;
    const { error, signal, stdout } = spawnSync(program, args, options);
    // The exit code is ignored, because `ps` also exits with 1 when there is no such process.
    if (error || signal) throw error ?? new Error(`${program} was ended by ${signal}`);
    return stdout;
  }

  return {
    folders(home) {
      const support = join(home, "Library", "Application Support", "pawl");
      return { config: support, state: support };
    },

    machine: hostname,

    inspect(pid) {
      const line = ps("-o", "stat=,lstart=", "-p", String(pid)).trim();
      return line ? { started: line.replace(/^\S+\s+/, ""), state: line.charAt(0) } : undefined;
    },

    // `ps` shows no session ids, so the process group stands in. With -E the environment follows the command.
    list(variable) {
      const lines = ps("-E", "-Aww", "-o", "pid=,ppid=,pgid=,command=").matchAll(/^ *(\d+) +(\d+) +(\d+)(.*)/gm);
      return Array.from(lines, ([, pid, parent, group, rest]) => ({
        pid: Number(pid),
        parent: Number(parent),
        session: Number(group),
        mark: markIn(rest as string, " ", variable),
      }));
    },
  };
}
