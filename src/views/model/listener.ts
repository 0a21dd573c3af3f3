import type { Note } from "../../flow/notes.ts";
import type { Failure, RunEvent } from "../../kernel/index.ts";
import type { Position, ProgressEntry } from "../types.ts";
import type { Attempt, Interval } from "./state.ts";

export type StepEvent = RunEvent & { type: `step.${string}` };

/** A progress event without its time and position. */
export type ProgressDetails = ProgressEntry extends infer Each
  ? Each extends ProgressEntry
    ? Omit<Each, "at" | keyof Position>
    : never
  : never;

/** Receives callbacks from the reducer, for a view that needs more than the run's current state. */
export interface Listener {
  /** A quick attempt has no start event, so the same event begins and ends it. */
  began?(attempt: Attempt, event: StepEvent): void;
  /** `event` is omitted for an interrupted attempt, and for a wait that the next attempt replaced. */
  ended?(attempt: Attempt, event?: StepEvent): void;
  noted?(note: Note, event: RunEvent): void;
  stopped?(at: number, error: Failure | undefined): void;
  /** Called when the run continues after `stopped`. */
  resumed?(at: number): void;
  /** Called with a period in which nothing executed the run, because it had stopped or its process had died. */
  idle?(interval: Interval): void;
  /** Called with anything that is worth a line of progress. */
  progress?(step: string, progress: ProgressDetails, at: number): void;
}
