import type { Json, JsonObject } from "../../base/json.ts";
import type { LongList } from "./long-list.ts";
import type { Usage } from "./run.ts";

/**
 * An error in the form in which it is stored. A retry finds it in `lastFailure`, and a workflow in `StepError.failure`.
 */
export interface Failure {
  /** The original error's `name`, such as `TypeError`. */
  name: string;
  /** The original error's message. */
  message: string;
  /** The original error's `code`, if that was a string. */
  code?: string;
  /** What a person can do about the error. */
  hint?: string;
  /** The `details` of a `WorkflowError`. */
  details?: JsonObject;
  /** The stack trace. It is not kept for a `PawlError`. */
  stack?: string;
  /** True for a `BlockedError`, which means that something outside the run must change. */
  blocked?: true;
  /** The error's other properties that are plain data, such as an HTTP `status`. */
  fields?: JsonObject;
  /** The error's `cause`. */
  cause?: Failure;
  /** The first members of an `AggregateError`. */
  errors?: Failure[];
}

/** The method of `step` that made a step. A map's items have the kind `run`. */
export type StepKind = "run" | "transaction" | "sendSignal" | "sleep" | "waitForSignal" | "runWorkflow";

/** The facts about a step that its events carry. */
export interface StepFacts {
  /** The kind is omitted if the step's events imply it, as they do for a wait or a child. */
  kind?: StepKind;
  /** The hash of the step's `key`. */
  hash?: string;
  /** The step's `label`. */
  label?: string;
  /** The facts that the interpreter stores for readers of the feed. */
  meta?: JsonObject;
}

/** The facts about one attempt of a step. */
interface AttemptFacts extends StepFacts {
  /** The attempt's number, counting from 1. */
  attempt: number;
  /** The usage that the attempt reported. */
  usage?: Usage;
  /**
   * How long the function took, omitted if zero. It cannot be derived, since `step.started` is written late or never.
   */
  ms?: number;
}

/** The facts about what a step is waiting for. */
interface WaitFacts {
  /** When the wait ends at the latest, in epoch milliseconds. */
  until?: number;
  /** The name of the signal that the step waits for. */
  signal?: string;
  /** The id of the child run that the step waits for. */
  child?: string;
  /** The child's queue, unless the child runs in its parent's group. */
  queue?: string;
  /** The paused slot that the step is waiting for. */
  slot?: string;
  /** Why that slot is paused. */
  reason?: string;
  /** True if the step is only backing off from that service, and no pause holds it. */
  isBackoff?: true;
  /** The usage that the parent is charged for starting this attempt of the child. */
  usage?: Usage;
}

/** The facts about a failed attempt that another will follow. */
export interface RetryFacts {
  /** The attempt's error. */
  error: Failure;
  /** When the next attempt is due, in epoch milliseconds. */
  until: number;
  /** True if the error was a `PauseError`, so that the attempt is not counted. */
  paused?: true;
  /**
   * The service that this failure paused. The step waits only if it has no other service, and only until the pause
   * ends.
   */
  slot?: string;
  /** True if other steps may still use that service when they have no other. This step avoids it until `until`. */
  isAdvisory?: true;
}

/** The fact that the end of a wait for a signal carries. */
type Took = {
  /** The number of the signal event that the wait has consumed. */
  took?: number;
};

/**
 * One event of a run's feed, which is the ordered log of all that the run did and all that was sent to it. `name` names
 * the step, signal or note. `value` is serialized text, kept apart from `data` because it may be large and most readers
 * do not need it. `list` produces a long value in pieces.
 */
export type EventBody = { name?: string; value?: string; list?: LongList } & (
  | { type: "run.created"; data?: { availableAt: number } }
  | { type: "run.resumed"; data?: undefined }
  | { type: "run.completed" | "run.canceled"; data?: undefined }
  /**
   * The run's process died or released it in the middle of its work. `since` is the time of that process's last write.
   */
  | { type: "run.interrupted"; data: { since: number } }
  | { type: "run.failed" | "run.blocked"; data: { error: Failure; reopen: string[] } }
  /** This event follows the run's outcome. `name` is the id of the run that replaced it. */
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

/** A stored event, with its position in the feed and its time in epoch milliseconds. */
export type RunEvent = EventBody & { seq: number; at: number };

export type EventOf<Type extends EventBody["type"]> = RunEvent & { type: Type };

/** An event with which a run stops. */
export type StopBody = EventBody & { type: "run.completed" | "run.failed" | "run.blocked" | "run.canceled" };
