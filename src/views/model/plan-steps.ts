// The part of the reducer that follows the steps of a plan, from the interpreter's notes and its units' attempts.
import { isOwnWork, parseName } from "../../flow/names.ts";
import type { Note } from "../../flow/notes.ts";
import type { RunEvent } from "../../kernel/index.ts";
import { errorView } from "../format.ts";
import { failItem, finishItems, type Items, noItems, reopenItems, restartItems, setItem } from "./items.ts";
import type { ProgressDetails } from "./listener.ts";
import { type Attempt, isExecution, type StepState } from "./state.ts";

const MAX_DENIED = 50;

export function applyNote(step: StepState, note: Note, { at, seq }: RunEvent): ProgressDetails | undefined {
  switch (note.type) {
    case "started":
      if (note.items !== undefined)
        step.items = { ...noItems(), ...step.items, total: note.items, isGated: note.gated };
      return { type: "step-started", items: note.items, goesOn: startStep(step, at) };
    case "ended":
      return endStep(step, note, at, seq);
    case "round":
      Object.assign(step, { round: note.round, try: undefined });
      return undefined;
    case "item-failed": {
      const failure = { index: note.index, item: note.item, error: errorView(note.error) };
      if (step.items) failItem(step.items, failure);
      return { type: "item-failed", item: note.item, error: failure.error };
    }
    case "accepted": {
      const index = parseName(note.lane)?.index;
      if (step.items && index !== undefined) setItem(step.items, index, "completed");
      return undefined;
    }
    case "rejected":
      if (note.again) tryAgain(step, note);
      return { type: "rejected", item: note.item, try: note.try, feedback: note.feedback };
    case "engine":
      step.engines = [...new Set([...(step.engines ?? []), note.engine])];
      return undefined;
    case "denied": {
      const denied = [...(note.tools ?? []), ...(note.hosts ?? []).map((host) => `network ${host}`)];
      step.denied = [...new Set([...(step.denied ?? []), ...denied])].slice(0, MAX_DENIED);
      return undefined;
    }
    case "notice":
      return { type: "notice", item: note.item, text: note.text };
    default:
      return undefined;
  }
}

/** Starts a step, and returns true if it is continuing after an interruption. A step that had ended starts afresh. */
export function startStep(step: StepState, at: number): true | undefined {
  if (step.status === "running" && step.startedAt !== undefined) return true;
  const cleared = { isFinal: false, endedAt: undefined, stoppedMs: undefined, lastStop: undefined, error: undefined };
  Object.assign(step, { status: "running", startedAt: at, ...cleared });
  return undefined;
}

export function endedProgress(
  { status, startedAt, endedAt = 0, stoppedMs = 0, error }: StepState,
  reused?: true,
): ProgressDetails {
  return { type: "step-ended", status, ms: endedAt - (startedAt ?? endedAt) - stoppedMs, error, reused };
}

export function isReused({ status, reuse }: StepState): true | undefined {
  return (status === "completed" && reuse?.action === "reuse") || undefined;
}

function endStep(
  step: StepState,
  note: Note & { type: "ended" },
  at: number,
  seq: number,
): ProgressDetails | undefined {
  const { status, final, reuse } = note;
  Object.assign(step, { status, isFinal: final, endedAt: at, reuse, error: note.error && errorView(note.error) });
  step.outputSeq = final && status !== "skipped" ? seq : undefined;
  // An `if` step that is skipped at this stop must not keep its start time from an earlier stop.
  if (status === "skipped") step.startedAt = undefined;
  if (step.items && final) finishItems(step.items);
  else if (step.items) reopenItems(step.items, ["running"]);
  return status === "pending" ? undefined : endedProgress(step, isReused(step));
}

function tryAgain(step: StepState, { index, try: last }: Note & { type: "rejected" }): void {
  step.try = Math.max(step.try ?? 0, last + 1);
  if (step.items && index === undefined) restartItems(step.items);
  else if (step.items) setItem(step.items, index as number, "pending");
}

/** Reopens a step that stopped the run. Failures that still apply are reported again as the run replays them. */
export function resumeStep(step: StepState): void {
  if (step.isFinal || (step.status !== "failed" && step.status !== "blocked")) return;
  Object.assign(step, { status: "pending", error: undefined });
  if (step.items) reopenItems(step.items, ["failed"]);
}

/** Whether an attempt is the interpreter's own bookkeeping, such as a checkpoint. Views show one only if it fails. */
export function isInternal({ unit, kind, status }: Attempt): boolean {
  return kind === "work" && !isOwnWork(unit) && unit.role !== "land" && status !== "failed";
}

/** Updates an item when one of its attempts begins or ends. Only a note can mark an item as failed. */
export function followItem(items: Items, index: number, attempt: Attempt, isRetrying: boolean): void {
  const { unit, status } = attempt;
  if (isInternal(attempt)) return;
  const isDone = unit.role === "land" || (isOwnWork(unit) && !items.isGated);
  if (status === undefined) setItem(items, index, isExecution(attempt) || attempt.child ? "running" : "waiting");
  else if (status === "completed") setItem(items, index, isDone ? "completed" : "waiting");
  else setItem(items, index, isRetrying ? "waiting" : "pending");
}
