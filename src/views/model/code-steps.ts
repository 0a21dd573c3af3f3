// The part of the reducer that follows a workflow in code. It has no plan and writes no notes, so each kernel step is a step.
import type { UnitId } from "../../flow/names.ts";
import { failItem, noItems, setItem } from "./items.ts";
import type { ProgressDetails, StepEvent } from "./listener.ts";
import { endedProgress, followItem, startStep } from "./plan-steps.ts";
import type { Attempt, RunState, StepState } from "./state.ts";

const ITEM_NAME = /^(.+)\[(0|[1-9]\d*)\]$/s;
/** A map starts its items in order, so a step whose index is further ahead than this is not taken for an item. */
const ITEM_LEAD = 1000;
/** How many completed steps an abridged run keeps, which is as many as a Markdown workflow can have. */
const RECENT = 256;

/** Parses the name of a step in code. For an item, `step` is the id of its map. */
export function unitInCode({ steps, maps }: RunState, name: string): UnitId {
  const [, map, digits] = (name.endsWith("]") && ITEM_NAME.exec(name)) || [];
  if (map === undefined) return { step: name };
  const known = steps.get(name);
  const isItem = known ? known.map : Number(digits) <= (maps.get(map)?.items?.reached ?? 0) + ITEM_LEAD;
  return isItem ? { step: map, index: Number(digits) } : { step: name };
}

export function stepInCode({ steps }: RunState, { name, seq }: StepEvent, unit: UnitId): StepState {
  const map = unit.index === undefined ? undefined : unit.step;
  const step = steps.get(name) ?? { id: name, order: seq, status: "pending", map };
  steps.set(name, step);
  return step;
}

/** Returns the map that an item belongs to. Its status is not updated, because it is derived from its items. */
export function mapInCode({ maps }: RunState, id: string, order: number): StepState {
  const map = maps.get(id) ?? { id, order, status: "running", items: noItems() };
  maps.set(id, map);
  return map;
}

export function followStep(step: StepState, attempt: Attempt, event: StepEvent): ProgressDetails | undefined {
  const goesOn = startStep(step, attempt.start);
  step.startedAt = Math.min(step.startedAt as number, attempt.start);
  if (event.type !== "step.completed" && event.type !== "step.failed")
    return goesOn ? undefined : { type: "step-started" };
  if (event.type === "step.completed") Object.assign(step, { status: "completed", outputSeq: event.seq });
  else Object.assign(step, { status: event.data.error.blocked ? "blocked" : "failed", error: attempt.error });
  step.endedAt = attempt.end;
  return endedProgress(step);
}

export function followMap(map: StepState, attempt: Attempt, event: StepEvent): void {
  const { items = noItems() } = map;
  const index = attempt.unit.index as number;
  map.startedAt = Math.min(map.startedAt ?? attempt.start, attempt.start);
  map.endedAt = attempt.end ?? map.endedAt;
  if (event.type === "step.completed") setItem(items, index, "completed");
  else if (event.type === "step.failed" && attempt.error)
    failItem(items, { index, item: attempt.item ?? attempt.name, error: attempt.error });
  else followItem(items, index, attempt, event.type === "step.retrying");
}

/** Records a completed step, and drops the oldest completed step once there are too many. */
export function abridge({ steps, recent, leftOut }: RunState, step: StepState): void {
  const kind = step.map === undefined ? "steps" : "items";
  if (recent[kind].push(step.id) <= RECENT) return;
  steps.delete(recent[kind].shift() as string);
  leftOut[kind]++;
}
