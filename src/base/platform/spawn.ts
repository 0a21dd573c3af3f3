import { spawn } from "node:child_process";
import { createRequire } from "node:module";
import type { Readable, Writable } from "node:stream";
import { libcSpawn } from "./linux-spawn.ts";

/** A stream, or the descriptor of a pipe's read end that does not block. */
export type Source = Readable | number;

interface Program {
  argv: string[];
  cwd: string;
  env: Record<string, string>;
  stdin?: string;
}

export interface ExitStatus {
  code: number | null;
  signal: string | null;
}

export interface Child {
  pid: number | undefined;
  exit: Promise<ExitStatus>;
  stdin: Writable | null;
  stdout: Source | null;
  stderr: Source | null;
}

/** Starts a process in a session of its own. If it cannot, this throws or `exit` rejects, with the system's code. */
export type Spawn = (program: Program) => Child;

const nodeSpawn: Spawn = ({ argv: [program = "", ...args], cwd, env, stdin }) => {
  const child = spawn(program, args, { cwd, env, detached: true, stdio: [stdin === undefined ? "ignore" : "pipe"] });
  const exit = new Promise<ExitStatus>((resolve, reject) => {
    child.on("error", reject).on("exit", (code, signal) => resolve({ code, signal }));
  });
  return { pid: child.pid, exit, stdin: child.stdin, stdout: child.stdout, stderr: child.stderr };
};

/**
 * On Linux, Node forks all of itself for each process, which costs more than a short command does. And its "pipes" are
 * sockets, on which `echo > /dev/stderr` fails there. So the C library is called, where its binding is installed.
 */
export function chooseSpawn(): Spawn {
  if (process.platform !== "linux") return nodeSpawn;
  try {
    return libcSpawn(createRequire(import.meta.url)("koffi"));
  } catch {
    return nodeSpawn;
  }
}
