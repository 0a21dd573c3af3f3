import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { expect } from "vitest";
import { type Sandbox, until } from "../support/pawl.ts";

export async function initGit(box: Sandbox, ignored = "ran\n") {
  box.write({ ".gitignore": ignored });
  await box.sh("git init -q && git add -A && git commit -qm first");
}

/** Runs a command, and gives its exit code with what it printed as JSON. */
export async function outcome(box: Sandbox, ...args: string[]) {
  const { code, json } = await box.run(...args, "--json");
  return { code, ...json };
}

export const unitsOf = (briefed: any) => briefed.units.map(({ unit }: any) => unit);

const SCRIPT = "/usr/bin/script";
export const hasTerminal = process.platform === "linux" && existsSync(SCRIPT);

/** Runs a command line on a real pseudo-terminal. */
export function onTerminal(box: Sandbox, command: string) {
  const child = spawn(SCRIPT, ["-qefc", `exec ${command}`, "/dev/null"], {
    cwd: box.cwd,
    env: { ...box.env, SHELL: "/bin/sh", TERM: "xterm", NO_COLOR: "1" },
  });
  let [printed, read] = ["", 0];
  child.stdout.setEncoding("utf8").on("data", (text) => (printed += text));
  return {
    type: (keys: string) => child.stdin.write(keys),
    /** Waits for this text, and gives all that was printed up to it since the last call. */
    async shows(text: string) {
      const from = read;
      await until(() => printed.includes(text, from)).catch(() => expect(printed.slice(from)).toContain(text));
      read = printed.indexOf(text, from) + text.length;
      return printed.slice(from, read);
    },
    code: once(child, "close").then(([code]) => code),
  };
}
