// In `sh` a pipeline has the status of its last command, so `npm test | tee log` would pass whatever the tests do.
// `pipefail` does not solve this: not every `sh` has it, and it would make `! git diff | grep -q FIXME` pass when grep
// stops reading early. So Pawl rewrites only the pipelines that end in `tee`, `tail` or `cat`, to fail when any part
// does.
import { type Pipeline, pipelinesIn } from "./shell-syntax.ts";

const FILTERS = ["tee", "tail", "cat"];
const MAY_END_IN_FILTER = /\|[^|]*\b(tee|tail|cat)\b/;

type Insertion = [at: number, text: string];

/** Returns two descriptors that the script does not use itself. */
function spareDescriptors(script: string): [status: number, output: number] {
  const isUsed = (number: number): boolean => new RegExp(`(?<!\\w)${number}[<>]|[<>]&${number}`).test(script);
  const [status, output] = [9, 8, 7, 6, 5, 4, 3].filter((number) => !isUsed(number));
  if (status === undefined || output === undefined) throw new SyntaxError("it leaves no file descriptor free");
  return [status, output];
}

/**
 * Returns the insertions that make a pipeline fail when any part does. Each part writes its status to a spare
 * descriptor, and a final reader exits with the last failure among them.
 */
function guard(commands: Pipeline, [status, output]: [number, number]): Insertion[] {
  const firstFilter = commands.findLastIndex(({ program }, index) => index === 0 || !FILTERS.includes(program)) + 1;
  const [first, before] = [commands[0], commands[firstFilter - 1]];
  if (!first || !before || firstFilter === commands.length) return [];
  const parts = [{ start: first.start, end: before.end }, ...commands.slice(firstFilter)];
  const open = `{ trap 'echo $? >&${status}' EXIT; ( `;
  const close = ` ${status}>&- ${output}>&-; }`;
  const reader = `{ worst=0; for _ in ${parts.map(() => 1).join(" ")}; do read -r code || exit 1; [ "$code" = 0 ] || worst=$code; done; exit "$worst"; }`;
  return parts.flatMap(({ start, end }, index): Insertion[] => [
    [start, index === 0 ? `{ { ${open}` : open],
    [
      end,
      index < parts.length - 1 ? ` )${close}` : ` ) >&${output}${close}; } ${status}>&1 | ${reader}; } ${output}>&1`,
    ],
  ]);
}

/**
 * Rewrites a script so that `tee`, `tail` and `cat` no longer hide a failing command. Throws a SyntaxError if it
 * cannot.
 */
export function propagateFailures(script: string): string {
  if (!MAY_END_IN_FILTER.test(script)) return script;
  const descriptors = spareDescriptors(script);
  const insertions = pipelinesIn(script, MAY_END_IN_FILTER).flatMap((each) => guard(each, descriptors));
  let [result, copied] = ["", 0];
  for (const [at, text] of insertions.sort(([a], [b]) => a - b)) {
    result += script.slice(copied, at) + text;
    copied = at;
  }
  return result + script.slice(copied);
}

/** Returns the script of a command that runs under a shell without `pipefail`, and undefined for any other command. */
export function plainShellScript([shell = "", ...rest]: string[]): string | undefined {
  return ["sh", "dash"].includes(shell) && rest.length === 3 && rest[0] === "-e" && rest[1] === "-c"
    ? rest[2]
    : undefined;
}

/**
 * Returns the argv to start for a command. A script that cannot be rewritten runs unchanged; only an old plan can hold
 * one, because freezing now refuses it.
 */
export function withFailuresPropagated(argv: string[]): string[] {
  const script = plainShellScript(argv);
  try {
    return script === undefined ? argv : [...argv.slice(0, -1), propagateFailures(script)];
  } catch (error) {
    if (error instanceof SyntaxError) return argv;
    throw error;
  }
}
