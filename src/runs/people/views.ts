import type { Json } from "../../base/json.ts";
import type { FailureReason, Schema } from "../../plan/plan.ts";

/** A result that waits for a person's verdict, or a question that waits for their words. */
export interface QuestionView {
  /** Names this one asking, from the root run down: `fix@1`, `review[3]@2`, `deploy/upload@1`. */
  name: string;
  item?: string;
  question: string;
  /** The exact commands: these two for a verdict, and `answer` for words. */
  approve?: string;
  reject?: string;
  answer?: string;
  /** What an answer must fit. Without it, any text will do. */
  schema?: Schema;
  /** The answers that the schema allows, where it lists them. */
  choices?: Json[];
}

/** A question, with all that a person needs in order to answer it. */
export interface Question extends QuestionView {
  output: Json;
  /** What has changed since the first try began. Null outside git, and with `diffError`. */
  diff: string | null;
  diffError?: string;
}

/** A unit that waits for the agent that drives Pawl. */
export interface BriefView {
  /** Names this one attempt, from the root run down: `review[3]`, `review[3].2`, `fix@2:judge`. */
  unit: string;
  item?: string;
  /** When it times out. */
  until?: string;
  /** The exact command. It takes the result on stdin. */
  report: string;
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
