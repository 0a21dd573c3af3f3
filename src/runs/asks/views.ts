import type { Json } from "../../base/json.ts";
import type { FailureReason, Schema } from "../../plan/plan.ts";
import type { BriefView, QuestionView } from "../../views/types.ts";

export type { QuestionView };

/** A question, with all that a person needs in order to answer it. */
export interface Question extends QuestionView {
  output: Json;
  /** What has changed since the first try began. Null outside git, and with `diffError`. */
  diff: string | null;
  diffError?: string;
}

export interface Brief extends BriefView {
  prompt: string;
  /** Where the work is to be done. */
  folder: string;
  /** The folder is a worktree. Everything left in it counts as work, and it is removed once that is accepted. */
  inWorktree: boolean;
  /** Null when any text will do. */
  schema: Schema | null;
}

/**
 * The outcome of a brief. `result` is parsed like a model's reply, and so is a `value` that does not fit the schema.
 */
export type Report = ({ result: string } | { value: Json } | { failure: string; reason?: FailureReason }) & {
  tokens?: number;
  costUsd?: number;
};

export interface Receipt {
  root: string;
  /** The full name of what was answered. */
  name: string;
  /** The same answer had already been stored. */
  repeated: boolean;
  /** A secret in the answer was redacted. */
  redacted?: boolean;
}
