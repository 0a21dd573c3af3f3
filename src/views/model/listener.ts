import type { Note } from "../../flow/notes.ts";
import type { Failure, RunEvent } from "../../kernel/index.ts";
import type { Happening, Position } from "../types.ts";
import type { Attempt, Interval } from "./state.ts";

export type StepEvent = RunEvent & { type: `step.${string}` };

/** A happening, before it is known where and when. */
export type News = Happening extends infer Each
  ? Each extends Happening
    ? Omit<Each, "at" | keyof Position>
    : never
  : never;

/** Is told what each event means, for a view that needs more than how the run stands now. */
export interface Listener {
  /** A quick attempt has no event before its end, so it begins and ends with the same one. */
  began?(attempt: Attempt, event: StepEvent): void;
  /** `event` is absent for one that was cut short, and for a wait that gave way to the next attempt. */
  ended?(attempt: Attempt, event?: StepEvent): void;
  noted?(note: Note, event: RunEvent): void;
  stopped?(at: number, error: Failure | undefined): void;
  /** The run goes on after it was told as stopped. */
  resumed?(at: number): void;
  /** Nothing drove the run in this time, because it had stopped or its process was gone. */
  idle?(interval: Interval): void;
  /** What is worth a line of progress. */
  news?(step: string, news: News, at: number): void;
}
