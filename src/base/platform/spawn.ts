import { spawn } from "node:child_process";
import { createRequire } from "node:module";
import type { ExitStatus, Spawn } from "./child.ts";
import { libcSpawn } from "./linux-spawn.ts";

const nodeSpawn: Spawn = ({ argv: [program = "", ...args], cwd, env, stdin }) => {
  const child = spawn(program, args, { cwd, env, detached: true, stdio: [stdin === undefined ? "ignore" : "pipe"] });
  const exit = new Promise<ExitStatus>((resolve, reject) => {
    child.on("error", reject).on("exit", (code, signal) => resolve({ code, signal }));
  });
  return { pid: child.pid, exit, stdin: child.stdin, stdout: child.stdout, stderr: child.stderr };
};

/** Throws if the optional binding is not installed, or cannot be used on this machine. */
export function loadLibcSpawn(): Spawn {
  return libcSpawn(createRequire(import.meta.url)("koffi"));
}

/**
 * Prefers `posix_spawn` on Linux, where its binding is installed. There Node forks itself for each process, which costs
 * more than a short command does, and its "pipes" are sockets, on which `echo > /dev/stderr` fails.
 */
export function chooseSpawn(): Spawn {
  if (process.platform !== "linux") return nodeSpawn;
  try {
    return loadLibcSpawn();
  } catch {
    return nodeSpawn;
  }
}
