import { type CommandOption, withOption } from "../base/command-option.ts";
import { isObject, type Json } from "../base/json.ts";
import type { App } from "../runs/index.ts";
import type { Channel } from "./channel.ts";
import { escapeControls, type Line, sanitize } from "./text.ts";

export const EXIT = { ok: 0, failed: 1, refused: 2, blocked: 3 } as const;

/** The context that every command is given. A command returns its exit code. */
export interface Context {
  app: App;
  cwd: string;
  json: boolean;
  /** Results are written here. */
  out: Channel;
  /** Progress and errors are written here. */
  err: Channel;
}

/** Whether a person is at the terminal. */
export function canAsk({ err }: Context): boolean {
  return err.stream.isTTY === true && process.stdin.isTTY === true;
}

/** Joins the words of a command line into one text. A lone `-` reads stdin instead. */
export async function textFrom(words: string[]): Promise<string> {
  const text = words.join(" ");
  return text === "-" ? (await import("node:stream/consumers")).text(process.stdin) : text;
}

type Output = Pick<Context, "json" | "out">;

/** The keys of Pawl's JSON whose text suggests commands, and the keys that lead to more of them. */
const SUGGESTIONS = ["next", "approve", "reject", "answer", "report", "hint"];
const PARTS = ["steps", "children", "questions", "briefs", "units", "error"];

/**
 * Adds the option to the suggested commands in a value. It follows only known keys, so it never changes a user's
 * result.
 */
function withOptionInside(value: unknown, option: CommandOption): unknown {
  if (Array.isArray(value)) return value.map((each) => withOptionInside(each, option));
  if (!isObject(value)) return value;
  const entries = Object.entries(value).map(([key, inner]) => {
    if (SUGGESTIONS.includes(key) && typeof inner === "string") return [key, withOption(inner, option)];
    return [key, PARTS.includes(key) ? withOptionInside(inner, option) : inner];
  });
  return Object.fromEntries(entries);
}

/** Prints one of Pawl's own values as JSON. A user's value goes through `printResult` instead. */
export function printJson(output: Output, value: unknown): void {
  const { option } = output.out;
  writeJson(output, option ? withOptionInside(value, option) : value);
}

function writeJson({ out }: Output, value: unknown): void {
  out.write(`${out.stream.isTTY ? escapeControls(JSON.stringify(value, null, 2)) : JSON.stringify(value)}\n`);
}

/** Prints the value under `--json`, and otherwise the lines that stand for it. */
export function respond(output: Output, value: unknown, lines: () => Line[]): void {
  if (output.json) printJson(output, value);
  else output.out.print(lines());
}

/** Prints a unit's text: exactly to a pipe or a file, and with no control sequence to a terminal. */
export function printText({ out }: Output, text: string): void {
  out.write(out.stream.isTTY ? sanitize(text) : text);
}

/** Prints a string as it is, and anything else as JSON. */
export function printResult(output: Output, result: Json): void {
  if (typeof result === "string" && !output.json) printText(output, `${result}\n`);
  else writeJson(output, result);
}

/**
 * Prints a stored result as `printResult` does. If it is printed as JSON, the pieces are streamed without being parsed.
 */
export async function printStored(
  output: Output,
  pieces: AsyncIterable<string>,
  { skipsNull = false } = {},
): Promise<void> {
  const { out } = output;
  let [held, isVerbatim]: [string, boolean?] = [""];
  for await (const piece of pieces) {
    isVerbatim ??= !out.stream.isTTY && piece !== "null" && (output.json || !piece.startsWith('"'));
    if (isVerbatim) out.write(piece);
    else held += piece;
    await out.flushed();
  }
  const result: Json = JSON.parse(held || "null");
  if (isVerbatim) out.write("\n");
  else if (result !== null || !skipsNull) printResult(output, result);
}

/** Prints the output of a run that has completed, unless it has none. */
export function printOutput(context: Context, id: string): Promise<void> {
  return printStored(context, context.app.outputPieces(id), { skipsNull: true });
}
