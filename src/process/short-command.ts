// Runs a short user command that is not part of any run, such as a trigger's poll or a notifier.
import { spawn } from "node:child_process";
import { formatDuration } from "../base/duration.ts";

export interface ShellOptions {
  cwd: string;
  env: NodeJS.ProcessEnv;
  timeoutMs: number;
  stdin?: string;
  signal?: AbortSignal;
}

const MAX_STDOUT_BYTES = 16 * 1024 * 1024;
const STDERR_KEPT = 2000;
/** A process that the command has left in the background may hold its pipes open. */
const PIPES_GRACE_MS = 1000;

/** Gives what the command printed. It rejects with the cause and the end of stderr, which may hold a secret. */
export function runShortCommand([program = "", ...args]: string[], options: ShellOptions): Promise<string> {
  const { cwd, env, timeoutMs, stdin = "", signal } = options;
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const child = spawn(program, args, { cwd, env, detached: true });
    const stdout: Buffer[] = [];
    let [bytes, stderr] = [0, ""];
    let fault: string | undefined;
    const end = (why: string): void => {
      fault ??= why;
      try {
        process.kill(-(child.pid as number), "SIGKILL");
      } catch {
        // The group has already ended.
      }
    };
    const abort = (): void => end("was interrupted");
    const timer = setTimeout(end, timeoutMs, `took over ${formatDuration(timeoutMs)}`);
    signal?.addEventListener("abort", abort);
    child.stdout.on("data", (chunk: Buffer) => {
      bytes += chunk.length;
      if (bytes > MAX_STDOUT_BYTES) end("printed over 16 MiB");
      else stdout.push(chunk);
    });
    child.stderr.setEncoding("utf8").on("data", (text: string) => {
      stderr = (stderr + text).slice(-STDERR_KEPT);
    });
    // A command need not read its input.
    child.stdin.on("error", () => {}).end(stdin);
    child.on("error", (error) => {
      fault ??= `could not start in ${cwd} (${error.message})`;
    });
    child.on("exit", () => {
      setTimeout(() => [child.stdout.destroy(), child.stderr.destroy()], PIPES_GRACE_MS).unref();
    });
    child.on("close", (code, killer) => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", abort);
      if (code !== 0) fault ??= killer ? `was ended by ${killer}` : `exited with ${code}`;
      if (fault === undefined) resolve(Buffer.concat(stdout).toString());
      else reject(new Error([fault, stderr.trim()].filter(Boolean).join(": ")));
    });
  });
}
