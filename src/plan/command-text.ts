import { shellWord } from "../base/shell.ts";
import type { Command } from "./plan.ts";

/** A command as its author wrote it, and not as the call of the shell that runs it. */
export function writtenCommand({ argv, script }: Command): string {
  const isShellString = !script && /^-e( -o pipefail)? -c$/.test(argv.slice(1, -1).join(" "));
  if (isShellString) return (argv.at(-1) as string).trim();
  return [...argv, ...(script ? [script.name] : [])].map(shellWord).join(" ");
}
