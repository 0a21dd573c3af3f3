import { shellWord } from "../base/shell.ts";
import type { Command } from "./plan.ts";

/** Returns a command as its author wrote it, without the shell invocation around it. */
export function writtenCommand({ argv, script }: Command): string {
  const isShellString = !script && /^-e( -o pipefail)? -c$/.test(argv.slice(1, -1).join(" "));
  if (isShellString) return (argv.at(-1) as string).trim();
  return [...argv, ...(script ? [script.name] : [])].map(shellWord).join(" ");
}

/** Removes a trailing ` *` from an `allow` entry, because `git log *` means the same as `git log`. */
export function commandOf(entry: string): string {
  return entry.trim().replace(/ \*$/, "");
}

/**
 * Returns whether an `allow` entry is safe to put in an agent's rule. To some agents a bracket ends the rule even when
 * escaped, and a star matches anything.
 */
export function isPlainCommand(entry: string): boolean {
  return /^[^()*\\\p{Cc}]+$/u.test(commandOf(entry));
}
