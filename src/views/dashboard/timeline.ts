import type { Board } from "./board.ts";
import { isChore, type Span } from "./history.ts";
import type { Bar, StepOutline, Timeline, TimelineRow } from "./views.ts";

// With these, a timeline's size does not grow with the run's.
const MOST_ROWS = 300;
const MOST_TRACKS = 16;
const MOST_BARS = 600;

interface Interval {
  step: string;
  start: number;
  end?: number;
}

const endOf = ({ end }: { end?: number }): number => end ?? Number.MAX_SAFE_INTEGER;

export function timelineOf({ head, cards, history, outline, end }: Board): Timeline {
  const steps = cards.flatMap(({ id, start, end: ended }): Interval[] => {
    if (start === undefined) return [];
    // A step that was resumed began before its latest start.
    return [{ step: id, start: Math.min(start, history.spans.get(id)?.[0]?.start ?? start), end: ended ?? end }];
  });
  const critical = criticalPath(steps, outline);
  const barOf = ({ name, kind, start, end: ended = end, status }: Span): Bar => {
    const lane = history.laneOf(name);
    return {
      kind,
      start,
      end: ended,
      failed: status === "failed" || undefined,
      unit: lane?.name ?? name,
      item: lane?.item,
    };
  };
  const rows = steps.slice(-MOST_ROWS).map((interval): TimelineRow => {
    const spans = history.spans.get(interval.step)?.filter((span) => !isChore(span)) ?? [];
    const tracks = pack(spans.map(barOf));
    const size = Math.ceil(spans.length / MOST_BARS);
    return { ...interval, isCritical: critical.has(interval.step), tracks: tracks.map((bars) => merge(bars, size)) };
  });
  return { start: Date.parse(head.createdAt), end, rows, leftOut: steps.length - rows.length, stops: history.stops };
}

/**
 * Walks back from the step that ended last, each time to the one that held it up longest: of those that it waits for or,
 * for a workflow in code, of all that had ended when it began.
 */
export function criticalPath(steps: Interval[], outline: StepOutline[] | undefined): Set<string> {
  const byEnd = steps.toSorted((a, b) => endOf(a) - endOf(b));
  const waits = outline && new Map(outline.map(({ id, after }) => [id, after]));
  const path = new Set<string>();
  let later: Interval | undefined;
  let above = new Set<string>();
  for (const step of byEnd.reverse()) {
    if (later && !(waits ? above.has(step.step) : endOf(step) <= later.start)) continue;
    path.add(step.step);
    later = step;
    // Not only its direct waits, because those may have been skipped.
    above = new Set(waits?.get(step.step));
    for (const id of above) for (const next of waits?.get(id) ?? []) above.add(next);
  }
  return path;
}

/** Puts each bar in a track that is free, and by choice in the one that holds its unit's last. */
function pack(bars: Bar[]): Bar[][] {
  const tracks: Bar[][] = [];
  const lastOf = (track: Bar[]): Bar => track.at(-1) as Bar;
  for (const bar of bars) {
    const isFree = (track: Bar[]): boolean => endOf(lastOf(track)) <= bar.start;
    const track = tracks.find((each) => isFree(each) && lastOf(each).unit === bar.unit) ?? tracks.find(isFree);
    if (track) track.push(bar);
    else if (tracks.length < MOST_TRACKS) tracks.push([bar]);
    else tracks.reduce((a, b) => (endOf(lastOf(a)) <= endOf(lastOf(b)) ? a : b)).push(bar);
  }
  return tracks;
}

/** Makes one bar of each `size` neighbours. It is named after the one that failed, or else the longest. */
function merge(bars: Bar[], size: number): Bar[] {
  if (size <= 1) return bars;
  const length = (bar: Bar): number => endOf(bar) - bar.start;
  return Array.from({ length: Math.ceil(bars.length / size) }, (_, index) => {
    const batch = bars.slice(index * size, (index + 1) * size);
    const named = batch.find(({ failed }) => failed) ?? batch.reduce((a, b) => (length(a) >= length(b) ? a : b));
    const { end } = batch.reduce((a, b) => (endOf(a) >= endOf(b) ? a : b));
    return { ...named, start: (batch[0] as Bar).start, end, count: batch.length };
  });
}
