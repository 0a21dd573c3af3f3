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
  /** All that is left in the folder is work, and the folder goes once that is accepted. */
  inWorktree: boolean;
  /** Null when any text will do. */
  schema: Schema | null;
}

/** What came of a brief. `result` is read as a model's reply is, and so is a `value` that does not fit the schema. */
export type Report = ({ result: string } | { value: Json } | { failure: string; reason?: FailureReason }) & {
  tokens?: number;
  costUsd?: number;
};

export interface Receipt {
  root: string;
  /** The full name of what was answered. */
  name: string;
  /** The same answer was there already. */
  repeated: boolean;
  /** A secret in it was replaced. */
  redacted?: boolean;
}
