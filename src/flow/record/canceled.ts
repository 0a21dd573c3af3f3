// Reads a canceled run's state from its feed. A canceled run is never executed again, so it cannot be replayed.
import type { Kernel } from "../../kernel/index.ts";
import { type UnitId, unitOf } from "../names.ts";
import type { Note } from "../notes.ts";

export interface Canceled {
  /** How many times the run has been canceled, this time included. */
  count: number;
  /**
   * The run was in progress. A blocked run has already run its `if` steps, and one that never started has nothing to
   * undo.
   */
  wasActive: boolean;
  /** The sequence number of the event that holds each step's output. */
  outputs: Map<string, number>;
  /** The steps with `cleanup` that had started and were not undone. */
  started: Set<string>;
  /** The child runs that the run was waiting for, by run id. */
  children: Map<string, UnitId>;
}

/** Returns undefined for a run that has never been canceled, or has been resumed since. */
export async function readCanceled(records: Pick<Kernel, "events">, id: string): Promise<Canceled | undefined> {
  const outputs = new Map<string, number>();
  const started = new Set<string>();
  const open = new Map<string, [child: string, unit: UnitId]>();
  let [count, hasBegun, isActive] = [0, false, true];
  let canceled: Canceled | undefined;
  for await (const page of records.events(id)) {
    for (const event of page) {
      const unit = unitOf(event);
      const note = event.type === "note" ? (event.data as Note) : undefined;
      hasBegun ||= unit !== undefined || note !== undefined;
      if (note?.type === "ended" && note.final && note.status !== "skipped") outputs.set(note.step, event.seq);
      if (event.type === "step.waiting" && event.data.child && unit && !unit.role)
        open.set(event.name, [event.data.child, unit]);
      else if (unit) open.delete(event.name as string);
      if (event.type === "step.completed" && unit?.role === "began") started.add(unit.step);
      if (event.type === "step.completed" && unit?.role === "cleanup" && unit.pass === undefined)
        started.delete(unit.step);
      if (event.type === "run.resumed") [canceled, isActive] = [undefined, true];
      if (event.type === "run.canceled") {
        const children = new Map(open.values());
        canceled = { count: ++count, wasActive: hasBegun && isActive, outputs, started: new Set(started), children };
      }
      if (event.type === "run.canceled" || event.type === "run.failed" || event.type === "run.blocked") {
        isActive = false;
        started.clear();
        open.clear();
      }
    }
  }
  return canceled;
}

/** Finds the id of the child run that the named unit started. */
export async function childOf(records: Pick<Kernel, "events">, id: string, name: string): Promise<string | undefined> {
  for await (const page of records.events(id))
    for (const event of page)
      if (event.type === "step.waiting" && event.name === name && event.data.child) return event.data.child;
  return undefined;
}
