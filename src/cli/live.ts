import measure from "fast-string-truncated-width";
import type { Happening } from "../app/index.ts";
import type { Channel } from "./channel.ts";
import type { Display, Update } from "./display.ts";
import { happeningLines } from "./render/happening.ts";
import { signalLines, summaryLine, titleLine } from "./render/run.ts";
import { type Row, treeRows } from "./render/tree.ts";
import { dim, flat, type Line, paint, textOf, withText } from "./text.ts";

const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const SPIN_MS = 100;

const cursorUp = (rows: number): string => (rows > 0 ? `\x1b[${rows}A` : "");
const CLEAR_RIGHT = "\x1b[K";
const CLEAR_BELOW = "\x1b[J";

// The tree shows the other happenings. These would pass too quickly there, so they stay above it.
const KEPT: Happening["type"][] = ["item-failed", "retry", "rejected", "notice"];

/** Cuts a line to a number of columns, with an ellipsis where it was cut. */
function clip(line: Line, columns: number): Line {
  const spans = line.map((span) => withText(span, flat(textOf(span))));
  const { index, truncated } = measure(spans.map(textOf).join(""), { limit: columns, ellipsis: "…" });
  if (!truncated) return spans;
  let left = index;
  const kept = spans.map((span) => {
    const text = textOf(span).slice(0, left);
    left -= text.length;
    return withText(span, text);
  });
  return [...kept, dim("…")];
}

/** The rows that matter most, in their order. */
function choose(rows: Row[], room: number): Line[] {
  if (rows.length <= room) return rows.map(({ line }) => line);
  const kept = new Set(rows.toSorted((a, b) => b.weight - a.weight).slice(0, Math.max(0, room - 1)));
  return [...rows.filter((row) => kept.has(row)).map(({ line }) => line), [dim(`  … ${rows.length - kept.size} more`)]];
}

/** The live view. It is smaller than the screen, because rows that have scrolled away cannot be drawn again. */
export function frame({ run, elapsedMs }: Update, columns: number, rows: number): Line[] {
  const spinner = SPINNER[Math.floor(elapsedMs / SPIN_MS) % SPINNER.length];
  const foot = [[], summaryLine(run, elapsedMs), ...signalLines(run)];
  const tree = choose(treeRows(run, { now: Date.now(), columns, spinner }), rows - foot.length - 2);
  return [titleLine(run), ...tree, ...foot].slice(0, rows - 1).map((line) => clip(line, columns - 1));
}

/** Redraws a frame in place. It sets no terminal mode, so even `kill -9` leaves the terminal as it was. */
export function liveDisplay(channel: Channel): Display {
  let drawn: string[] = [];
  return (update) => {
    // A terminal that was never given a size reports 0.
    const columns = channel.stream.columns || 80;
    const rows = channel.stream.rows || 24;
    const painted = (lines: Line[]): string[] => lines.map((line) => paint(line, channel.color));
    const kept = painted(update.happenings.filter(({ type }) => KEPT.includes(type)).flatMap(happeningLines));
    const next = painted(update.last ? lastFrame(update, columns) : frame(update, columns, rows));
    // A terminal made narrower has wrapped the old frame onto more rows.
    const height = drawn.reduce((sum, row) => sum + Math.max(1, Math.ceil(measure(row).width / columns)), 0);
    const body = [...kept, ...next].map((row) => `${row}${CLEAR_RIGHT}\n`).join("");
    channel.write(`\r${cursorUp(height)}${body}${CLEAR_BELOW}`);
    drawn = next;
  };
}

/** What stays on the screen. It is never drawn again, so it may be of any height. */
function lastFrame({ run }: Update, columns: number): Line[] {
  const tree = treeRows(run, { now: Date.now(), columns }).map(({ line }) => line);
  return [titleLine(run), ...tree, []].map((line) => clip(line, columns - 1));
}
