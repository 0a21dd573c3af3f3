import type { Json, JsonObject } from "../../base/json.ts";
import type { Usage } from "./run.ts";

/** An error as it is stored. */
export interface Failure {
  name: string;
  message: string;
  code?: string;
  hint?: string;
  details?: JsonObject;
  /** The work is sound, and something outside the run must change. */
  blocked?: true;
}

interface StepFacts {
  /** Of the step's `key`. */
  hash?: string;
  label?: string;
}

interface AttemptFacts extends StepFacts {
  attempt: number;
  usage?: Usage;
}

/**
 * A run's feed is its journal and its mailbox. `name` is the step's, the signal's or the note's. `value` is JSON text,
 * kept apart from `data` because it may be large and most readers do not want it.
 */
export type EventBody = { name?: string; value?: string } & (
  | { type: "run.created" | "run.resumed" | "run.completed" | "run.canceled"; data?: undefined }
  | { type: "run.failed" | "run.blocked"; data: { error: Failure; reopen: string[] } }
  | { type: "signal" | "child.stopped"; name: string; data?: undefined }
  | { type: "note"; name: string; data: Json }
  | { type: "step.started"; name: string; data: AttemptFacts }
  | { type: "step.waiting"; name: string; data: StepFacts & { until?: number; signal?: string; child?: string } }
  | { type: "step.retrying"; name: string; data: AttemptFacts & { error: Failure; until: number } }
  | { type: "step.failed"; name: string; data: AttemptFacts & { error: Failure } }
  | { type: "step.completed"; name: string; data: Partial<AttemptFacts> & { took?: number } }
);

export type RunEvent = EventBody & { seq: number; at: number };

export type EventOf<Type extends EventBody["type"]> = RunEvent & { type: Type };

export type StopBody = EventBody & { type: "run.completed" | "run.failed" | "run.blocked" | "run.canceled" };

export function encode(value: unknown): string | undefined {
  return JSON.stringify(value);
}

export function decode(text: string | undefined): unknown {
  return text === undefined ? undefined : JSON.parse(text);
}
