import { shellWord } from "../base/shell.ts";
import type { Command } from "./plan.ts";

/** A command as its author wrote it, and not as the call of the shell that runs it. */
export function writtenCommand({ argv, script }: Command): string {
  const isShellString = !script && /^-e( -o pipefail)? -c$/.test(argv.slice(1, -1).join(" "));
  if (isShellString) return (argv.at(-1) as string).trim();
  return [...argv, ...(script ? [script.name] : [])].map(shellWord).join(" ");
}

/** `git log *` says no more than `git log`. */
export function commandOf(entry: string): string {
  return entry.trim().replace(/ \*$/, "");
}

/** To some agents a bracket ends a rule and can begin another, whether or not it is escaped, and a star matches anything. */
export function isPlainCommand(entry: string): boolean {
  return /^[^()*\\\p{Cc}]+$/u.test(commandOf(entry));
}
