import truncate from "cli-truncate";
import stringWidth from "string-width";
import type { ProgressEntry } from "../runs/index.ts";
import type { Channel } from "./channel.ts";
import type { Display, Update } from "./display.ts";
import { progressLines } from "./render/progress-entry.ts";
import { nextLines, summaryLine, titleLine } from "./render/run.ts";
import { type Row, treeRows } from "./render/tree.ts";
import { dim, type Line, paint } from "./text.ts";

const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const SPIN_MS = 100;

const cursorUp = (rows: number): string => (rows > 0 ? `\x1b[${rows}A` : "");
const CLEAR_ROW = "\x1b[K";
const CLEAR_BELOW = "\x1b[J";

// These entries are printed above the tree, where they stay, because they would pass too quickly inside it.
const KEPT: ProgressEntry["type"][] = ["item-failed", "retry", "rejected", "notice"];

/** Returns the most important rows that fit, in their original order. */
function choose(rows: Row[], room: number): Line[] {
  if (rows.length <= room) return rows.map(({ line }) => line);
  const kept = new Set(rows.toSorted((a, b) => b.weight - a.weight).slice(0, room - 1));
  return [...rows.filter((row) => kept.has(row)).map(({ line }) => line), [dim(`  … ${rows.length - kept.size} more`)]];
}

/** Returns a frame of the live view. It must fit the screen, because rows that have scrolled away cannot be redrawn. */
function frame({ run, elapsedMs }: Update, columns: number, rows: number): Line[] {
  const spinner = SPINNER[Math.floor(elapsedMs / SPIN_MS) % SPINNER.length];
  const foot = [[], summaryLine(run, elapsedMs), ...nextLines(run)];
  const tree = choose(treeRows(run, { now: Date.now(), columns, spinner }), Math.max(1, rows - foot.length - 2));
  return [titleLine(run), ...tree, ...foot].slice(0, rows - 1);
}

/** Redraws a frame in place. It sets no terminal mode, so even `kill -9` leaves the terminal as it was. */
export function liveDisplay(channel: Channel): Display {
  let drawn: string[] = [];
  return (update) => {
    // A terminal that was never given a size reports 0.
    const columns = channel.stream.columns || 80;
    const rows = channel.stream.rows || 24;
    const painted = (lines: Line[]): string[] => lines.map((line) => paint(line, channel.color, channel.option));
    const kept = painted(update.progress.filter(({ type }) => KEPT.includes(type)).flatMap(progressLines));
    const lines = update.last ? lastFrame(update, columns) : frame(update, columns, rows);
    // One column is spare for a wide character that straddles the cut.
    const next = painted(lines).map((row) => truncate(row, columns - 1));
    // A terminal made narrower has wrapped the old frame onto more rows.
    const height = drawn.reduce((sum, row) => sum + Math.max(1, Math.ceil(stringWidth(row) / columns)), 0);
    // A kept line may wrap onto several rows, so all of the old frame goes first.
    const above = kept.map((row) => `${CLEAR_BELOW}${row}\n`).join("");
    const body = next.map((row) => `${CLEAR_ROW}${row}\n`).join("");
    channel.write(`\r${cursorUp(height)}${above}${body}${CLEAR_BELOW}`);
    drawn = next;
  };
}

/** Returns the frame that stays on the screen. It is never redrawn, so it may have any height. */
function lastFrame({ run }: Update, columns: number): Line[] {
  const tree = treeRows(run, { now: Date.now(), columns }).map(({ line }) => line);
  return [titleLine(run), ...tree, []];
}
