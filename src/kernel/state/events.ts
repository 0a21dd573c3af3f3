import type { Json, JsonObject } from "../../base/json.ts";
import type { LongList } from "./long-list.ts";
import type { Usage } from "./run.ts";

/** An error as it is stored. */
export interface Failure {
  name: string;
  message: string;
  code?: string;
  hint?: string;
  details?: JsonObject;
  /** Of an error that Pawl did not make. */
  stack?: string;
  /** The work is sound, and something outside the run must change. */
  blocked?: true;
  /** The error's other properties that are plain data, such as an HTTP `status`. */
  fields?: JsonObject;
  /** What the error gave as its `cause`. */
  cause?: Failure;
  /** The first members of an `AggregateError`. */
  errors?: Failure[];
}

/** The method of `step` that made a step. A map's items are made by `run`. */
export type StepKind = "run" | "transaction" | "sendSignal" | "sleep" | "waitForSignal" | "runWorkflow";

export interface StepFacts {
  /** Left out where the step's events show it, as they do for a wait or a child. */
  kind?: StepKind;
  /** Of the step's `key`. */
  hash?: string;
  label?: string;
  meta?: JsonObject;
}

interface AttemptFacts extends StepFacts {
  attempt: number;
  usage?: Usage;
  /** How long a function took, unless that was no time at all. Its start is announced late, or never. */
  ms?: number;
}

interface WaitFacts {
  until?: number;
  signal?: string;
  child?: string;
  /** The child's, unless it runs beside its parent. */
  queue?: string;
  /** The slot whose pause it waits out. */
  slot?: string;
  /** Why that slot is paused. */
  reason?: string;
  /** It only waits before it asks that service again, and no limit holds it. */
  isBackoff?: true;
  /** What the start of the child's attempt has cost its parent. */
  usage?: Usage;
}

export interface RetryFacts {
  error: Failure;
  until: number;
  paused?: true;
  /** The service that it has paused. The step waits only if it has no other, and only while that pause stands. */
  slot?: string;
  /** That pause holds nobody who has no other service, and the step itself leaves the service alone until `until`. */
  isAdvisory?: true;
}

/** The number of the signal's event that a wait has used up. */
type Took = { took?: number };

/**
 * A run's feed is its journal and its mailbox. `name` is the step's, the signal's or the note's. `value` is JSON text,
 * kept apart from `data` because it may be large and most readers do not want it. `list` is what a long one is made from.
 */
export type EventBody = { name?: string; value?: string; list?: LongList } & (
  | { type: "run.created"; data?: { availableAt: number } }
  | { type: "run.resumed"; data?: undefined }
  | { type: "run.completed" | "run.canceled"; data?: undefined }
  /** Its process died or let it go in the middle of its work. `since` is that process's last write. */
  | { type: "run.interrupted"; data: { since: number } }
  | { type: "run.failed" | "run.blocked"; data: { error: Failure; reopen: string[] } }
  /** Follows the run's outcome. `name` is the id of the run that has taken its place. */
  | { type: "run.superseded"; name: string; data?: undefined }
  | { type: "signal" | "child.stopped"; name: string; data?: undefined }
  /** The answer of `run.patched`, which stays the same for the rest of the run. */
  | { type: "patch"; name: string; data: { applies: boolean } }
  | { type: "note"; name: string; data: Json }
  | { type: "step.started"; name: string; data: AttemptFacts }
  | { type: "step.waiting"; name: string; data: StepFacts & WaitFacts }
  | { type: "step.retrying"; name: string; data: AttemptFacts & RetryFacts }
  | { type: "step.failed"; name: string; data: AttemptFacts & Took & { error: Failure } }
  | { type: "step.completed"; name: string; data: Partial<AttemptFacts> & Took }
);

export type RunEvent = EventBody & { seq: number; at: number };

export type EventOf<Type extends EventBody["type"]> = RunEvent & { type: Type };

export type StopBody = EventBody & { type: "run.completed" | "run.failed" | "run.blocked" | "run.canceled" };
