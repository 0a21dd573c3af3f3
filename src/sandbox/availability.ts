// Finds out whether this machine can sandbox, by starting one.
import { spawnSync } from "node:child_process";
import { findProgram, textIn, trustedFolders, type Variables } from "./paths.ts";

export const SEATBELT = "/usr/bin/sandbox-exec";

/** New namespaces of every kind, with no capability even for root. */
export const ISOLATION = ["--unshare-all", "--unshare-user", "--cap-drop", "ALL", "--die-with-parent", "--new-session"];

/** Why there is no sandbox, and how to get one. */
export interface Lack {
  why: string;
  fix: string;
}

const working = new Set<string>();

function attempt(program: string, args: string[]): string | undefined {
  if (working.has(program)) return undefined;
  const { status, stderr, error } = spawnSync(program, [...args, "/bin/sh", "-c", ":"], { encoding: "utf8", env: {} });
  if (status === 0) return void working.add(program);
  return error?.message ?? (stderr.trim().split("\n")[0] || `it exited with code ${status}`);
}

function fixForNamespaces(): string {
  if (textIn("/proc/sys/kernel/apparmor_restrict_unprivileged_userns").trim() === "1")
    return "AppArmor restricts user namespaces here. Give bwrap a profile that allows them, as docs/sandbox.md#installing shows.";
  return "Allow unprivileged user namespaces. In a container, see docs/sandbox.md#installing.";
}

export function findBubblewrap(env: Variables, workspace?: string): string | undefined {
  return findProgram("bwrap", trustedFolders(env, workspace));
}

/** Returns why this machine has no sandbox, or undefined if the sandbox works. */
export function lackOfSandbox(env: Variables, workspace?: string): Lack | undefined {
  if (process.platform === "darwin") {
    const error = attempt(SEATBELT, ["-p", "(version 1)(allow default)"]);
    return error
      ? { why: `sandbox-exec cannot start (${error})`, fix: "Run Pawl outside any other sandbox." }
      : undefined;
  }
  if (process.platform !== "linux") return { why: `Pawl has none for ${process.platform}`, fix: "Use Linux or macOS." };
  const program = findBubblewrap(env, workspace);
  if (!program)
    return { why: "bubblewrap is not on PATH", fix: "Install it, for example with `sudo apt install bubblewrap`." };
  const error = attempt(program, [...ISOLATION, "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]);
  return error ? { why: `bubblewrap cannot start (${error})`, fix: fixForNamespaces() } : undefined;
}
