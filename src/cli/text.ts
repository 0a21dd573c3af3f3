import { stripVTControlCharacters, styleText } from "node:util";
import { type CommandOption, withOption } from "../base/command-option.ts";

export { shellWord } from "../base/shell.ts";

export type Tone = "bold" | "dim" | "red" | "green" | "yellow" | "cyan";

/** A piece of a line. An `isQuoted` span is not Pawl's own text, so commands in it are not rewritten as suggestions. */
export type Span = string | { text: string; tone?: Tone; isQuoted?: true };

/** One row of output for people. Its text is untrusted, so only `paint` may turn it into bytes for a terminal. */
export type Line = Span[];

export const toned = (tone: Tone, text: string): Span => ({ text, tone });
export const bold = (text: string): Span => toned("bold", text);
export const dim = (text: string): Span => toned("dim", text);

const textOf = (span: Span): string => (typeof span === "string" ? span : span.text);

// This matches control characters other than tab and newline, and the marks that reorder text on the screen.
// biome-ignore lint/suspicious/noControlCharactersInRegex: finding them is the point
const CONTROLS = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

/** Spells out control characters as JSON does, so JSON text keeps its value. */
export function escapeControls(text: string): string {
  return text.replace(CONTROLS, (control) => `\\u${control.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** Makes text safe for a terminal. It drops colours and cursor moves, and escapes other control characters. */
export function sanitize(text: string): string {
  return escapeControls(stripVTControlCharacters(text).replace(/\r\n?/g, "\n"));
}

/** Sanitizes text, and keeps it on one row. */
function flat(text: string): string {
  return sanitize(text).replace(/[\t\n]+/g, " ");
}

export function paint(line: Line, color: boolean, option?: CommandOption): string {
  const painted = line.map((span) => {
    const { text: given, tone, isQuoted } = typeof span === "string" ? { text: span } : span;
    const text = flat(isQuoted ? given : withOption(given, option));
    return color && tone ? styleText(tone, text, { validateStream: false }) : text;
  });
  return painted.join("").trimEnd();
}

/** Splits text into lines, and puts the same margin before each. */
export function block(text: string, ...margin: Span[]): Line[] {
  const rows = sanitize(text).trimEnd().replaceAll("\t", "    ").split("\n");
  return rows.map((row) => [...margin, { text: row, isQuoted: true }]);
}

/** Works like `block`, for one of Pawl's own hints, which may suggest commands. */
export function advice(text: string, margin: string): Line[] {
  return block(text).map((row) => [margin, ...row.map(textOf)]);
}

/**
 * Works like `block`, for text that a person must review. Control sequences are escaped, since dropping one would hide
 * its content.
 */
export function verbatim(text: string, ...margin: Span[]): Line[] {
  return block(escapeControls(text.replaceAll("\r\n", "\n")), ...margin);
}

const DIFF_TONES: Record<string, Tone> = { "+": "green", "-": "red", "@": "cyan", d: "bold" };

export function diffLines(diff: string, ...margin: Span[]): Line[] {
  return verbatim(diff).map(([span = ""]) => {
    const row = textOf(span);
    return [...margin, { text: row, tone: DIFF_TONES[row.charAt(0)], isQuoted: true }];
  });
}

/** Continues `head` with the text's first line, and puts `margin` before its other lines. */
export function hanging(head: Line, text: string, margin = "  "): Line[] {
  const [first = [], ...rest] = block(text);
  return [[...head, ...first], ...rest.map((row) => [margin, ...row])];
}

/** Aligns cells in columns. The last column is not measured, so it may hold text of any width. */
export function table(rows: Span[][], margin = ""): Line[] {
  const widths: number[] = [];
  for (const row of rows) {
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, textOf(cell).length);
  }
  const gap = (cell: Span, column: number): string => " ".repeat((widths[column] as number) - textOf(cell).length + 2);
  return rows.map((row) => [margin, ...row.flatMap((cell, column) => [cell, gap(cell, column)]).slice(0, -1)]);
}

export function count(amount: number, noun: string): string {
  return `${amount} ${noun}${amount === 1 ? "" : "s"}`;
}
