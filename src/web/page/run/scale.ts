import type { Timeline } from "../../../runs/index.ts";

interface Stretch {
  start: number;
  end: number;
}

export interface Scale {
  /** Returns the position of a time on the axis, from 0 to 1. */
  at(time: number): number;
  /** The idle stretches that are drawn shorter than they were. */
  folds: Stretch[];
}

/** One idle stretch is drawn at most this long, as a share of the time in which anything worked. */
const LONGEST_IDLE = 0.3;

export function isWork(kind: string): boolean {
  return kind === "work" || kind === "gate" || kind === "child";
}

/** A day's wait for a person would leave no room for ten minutes of work, so `mayFold` shortens such stretches. */
export function scaleOf({ start, rows }: Timeline, end: number, mayFold: boolean): Scale {
  const busy = rows.flatMap(({ tracks }) => tracks.flat()).filter(({ kind }) => isWork(kind));
  const idle: Stretch[] = [];
  let reached = start;
  for (const bar of [...busy.sort((a, b) => a.start - b.start), { start: end, end }]) {
    if (bar.start > reached) idle.push({ start: reached, end: bar.start });
    reached = Math.max(reached, bar.end ?? end);
  }
  const worked = idle.reduce((left, each) => left - (each.end - each.start), end - start);
  const room = Math.max(1000, worked * LONGEST_IDLE);
  const folds = mayFold ? idle.filter((each) => each.end - each.start > 2 * room) : [];
  const drawn = (time: number): number =>
    folds.reduce((sum, fold) => {
      const length = fold.end - fold.start;
      return sum - Math.min(length, Math.max(0, time - fold.start)) * (1 - room / length);
    }, time - start);
  return { at: (time) => Math.min(1, drawn(time) / (drawn(end) || 1)), folds };
}
