import type { History } from "../model/history.ts";
import { isInternal } from "../model/plan-steps.ts";
import { type Attempt, type Interval as Closed, isExecution, type StepState } from "../model/state.ts";
import type { LiveRun } from "./live-run.ts";
import type { Bar, StepOutline, Timeline, TimelineRow } from "./views.ts";

// These limits keep a timeline's size from growing with the run's.
const MAX_ROWS = 300;
const MAX_TRACKS = 16;
const MAX_BARS = 600;
/** A shorter stop is only a handover between workers, and is not shown. */
const SHORTEST_STOP_MS = 20;

interface Interval {
  step: string;
  start: number;
  end?: number;
}

const endOf = ({ end }: { end?: number }): number => end ?? Number.MAX_SAFE_INTEGER;

export function timelineOf({ head, outline, end }: LiveRun, history: History): Timeline {
  const { steps, maps } = history.model.state;
  const stops = history.idleTimes.filter((stop) => stop.end - stop.start >= SHORTEST_STOP_MS);
  const begun = [...steps.values(), ...maps.values()]
    .filter((step) => step.map === undefined)
    .sort((a, b) => a.order - b.order)
    .flatMap((step) => rowOf(step, history, stops, end) ?? []);
  // A step that the run completed without did not delay it.
  const isLeftBehind = ({ step }: Interval): boolean =>
    head.status === "completed" && steps.get(step)?.status === "running";
  const critical = criticalPath(
    begun.filter((row) => !isLeftBehind(row)),
    outline,
  );
  const rows = begun.slice(-MAX_ROWS).map(({ bars, ...row }): TimelineRow => {
    const size = Math.ceil(bars.length / MAX_BARS);
    return { ...row, isCritical: critical.has(row.step), tracks: pack(bars).map((track) => merge(track, size)) };
  });
  return { start: Date.parse(head.createdAt), end, rows, leftOut: begun.length - rows.length, stops };
}

function rowOf(
  step: StepState,
  history: History,
  stops: Closed[],
  runEnd: number | undefined,
): (Interval & { ms?: number; bars: Bar[] }) | undefined {
  const attempts =
    history.attempts.get(step.id)?.filter((each) => !isInternal(each) && each.status !== "adopted") ?? [];
  const bars = attempts.flatMap((attempt) => barsOf(attempt, history, stops, runEnd)).sort((a, b) => a.start - b.start);
  // A route, and a step that a rerun has copied whole, have no attempt.
  if (bars.length === 0 && step.startedAt === undefined) return undefined;
  const times = bars.length > 0 ? bars : [{ start: step.startedAt as number, end: step.endedAt ?? runEnd }];
  const isGoing =
    times.some((each) => each.end === undefined) ||
    (runEnd === undefined && history.model.state.steps.get(step.id)?.status === "running");
  let [ms, reached] = [0, 0];
  for (const { start, end = start } of times) {
    ms += Math.max(0, end - Math.max(start, reached));
    reached = Math.max(reached, end);
  }
  return { step: step.id, start: times[0]?.start as number, ...(!isGoing && { end: reached, ms }), bars };
}

/** Splits an attempt into bars around the run's stops, since a child or a wait stays open while its run is stopped. */
function barsOf(attempt: Attempt, history: History, stops: Closed[], runEnd: number | undefined): Bar[] {
  const { kind, status, end = runEnd } = attempt;
  const { name: unit, item } = history.laneOf(attempt);
  const isCutShort = status === "interrupted" || (status === undefined && runEnd !== undefined && isExecution(attempt));
  const ending = status === "failed" ? status : isCutShort ? "interrupted" : undefined;
  const bars: Bar[] = [];
  let { start } = attempt;
  for (const stop of isExecution(attempt) ? [] : stops) {
    if (stop.end <= start || stop.start >= endOf({ end })) continue;
    if (stop.start > start) bars.push({ kind, unit, item, start, end: stop.start });
    start = stop.end;
  }
  return [...bars, { kind, unit, item, start, end: end && Math.max(start, end), ending }];
}

/**
 * Walks back from the step that ended last, each time to the predecessor that ended last. The predecessors are the
 * steps that it waits for or, in a workflow in code, all those that had ended when it began.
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
    // Include indirect waits too, because the direct ones may have been skipped.
    above = new Set(waits?.get(step.step));
    for (const id of above) for (const next of waits?.get(id) ?? []) above.add(next);
  }
  return path;
}

/** Puts each bar in a free track, preferring the one that holds the previous bar of the same unit. */
function pack(bars: Bar[]): Bar[][] {
  const tracks: Bar[][] = [];
  const lastOf = (track: Bar[]): Bar => track.at(-1) as Bar;
  for (const bar of bars) {
    const isFree = (track: Bar[]): boolean => endOf(lastOf(track)) <= bar.start;
    const track = tracks.find((each) => isFree(each) && lastOf(each).unit === bar.unit) ?? tracks.find(isFree);
    if (track) track.push(bar);
    else if (tracks.length < MAX_TRACKS) tracks.push([bar]);
    else tracks.reduce((a, b) => (endOf(lastOf(a)) <= endOf(lastOf(b)) ? a : b)).push(bar);
  }
  return tracks;
}

/** Merges every `size` neighbouring bars into one, named after the one that failed or else the longest. */
function merge(bars: Bar[], size: number): Bar[] {
  if (size <= 1) return bars;
  const length = (bar: Bar): number => endOf(bar) - bar.start;
  return Array.from({ length: Math.ceil(bars.length / size) }, (_, index) => {
    const batch = bars.slice(index * size, (index + 1) * size);
    const named =
      batch.find(({ ending }) => ending === "failed") ?? batch.reduce((a, b) => (length(a) >= length(b) ? a : b));
    const { end } = batch.reduce((a, b) => (endOf(a) >= endOf(b) ? a : b));
    return { ...named, start: (batch[0] as Bar).start, end, count: batch.length };
  });
}
