import type { Json } from "../base/json.ts";
import type { Schema } from "../plan/plan.ts";
import type { RunStatus } from "./statuses.ts";

export type { RunStatus };

export interface ErrorView {
  code: string;
  message: string;
  /** What to do before going on, when `pawl resume` alone will not help. */
  hint?: string;
  /** The last lines that the failing unit printed. */
  tail?: string;
}

/** A null cost is unknown, which is not 0. `tokens` may miss the calls that were `cutShort`. */
export interface Spend {
  units: number;
  tokens: number;
  costUsd: number | null;
  cutShort?: number;
}

/** A run as `list` shows it. Times are ISO 8601. */
export interface RunSummary {
  id: string;
  workflow: string;
  status: RunStatus;
  output: Json;
  error: ErrorView | null;
  /** Of the run and its descendants. */
  usage: Spend;
  /** How many of its items and steps have failed, and been let pass by `on_error: continue` or by its code. */
  tolerated?: number;
  /** Empty for a workflow in code. */
  folder: string;
  /** For a run that works on a branch, in a checkout of its own. */
  branch?: string;
  /** Mocks replaced some of its work. */
  mocked?: true;
  /** Workers of this queue drive it. */
  queue?: string;
  createdAt: string;
  updatedAt: string;
}

export interface RunView extends RunSummary {
  /** For a child: the item, the round and the try (from the second on) that started it. */
  item?: string;
  round?: number;
  try?: number;
  steps: StepView[];
  /** The rerun that has taken its place, so that it can never go on. */
  supersededBy?: string;
  /** How many earlier steps of a long run in code have completed, and are not among `steps`. */
  stepsLeftOut?: number;
  /** A queue that the run depends on, and that no worker serves. */
  unserved?: string;
  /** The exact command that continues the run, or null when there is nothing to do. */
  next: string | null;
}

export type StepStatus = RunStatus | "skipped";

export interface WaitView {
  signal?: string;
  until?: string;
  /** An engine's rate limit or quota, which ends at `until`. */
  rateLimit?: true;
  /** Why an engine is waited for, in its server's words. */
  reason?: string;
  /** A worker for this queue. */
  queue?: string;
}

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

export interface ItemFailure {
  index: number;
  /** Its label. */
  item: string;
  error: ErrorView;
}

export interface StepView {
  id: string;
  status: StepStatus;
  output: Json;
  error?: ErrorView;
  /** A rerun copied all of it. */
  reused?: true;
  startedAt?: string;
  endedAt?: string;
  /** For how long the run was stopped between those times. */
  stoppedMs?: number;
  /** With its gate and its children. Absent when it has used nothing. */
  usage?: Spend;
  /** Of a map. `done` includes `failed`. */
  items?: { total: number; done: number; failed: number };
  /** The items that failed, named by their item. */
  failures?: ItemFailure[];
  /** The engines that did its units and judged them, where they could have been others. */
  engines?: string[];
  /** What its units were refused: each tool by the agent, or `network <host>:<port>` by the sandbox. */
  denied?: string[];
  /** The gate's try, from the second on. */
  try?: number;
  /** The round of a `repeat`. */
  round?: number;
  /** Its units in flight. */
  active?: { name: string; item?: string; activity?: string; heardAt?: string; startedAt: string }[];
  waitingFor?: WaitView;
  /** Those that are open. */
  questions?: QuestionView[];
  /** Its units that are ready for the driver. */
  briefs?: BriefView[];
  children?: RunView[];
}

/** Where a step stands in a tree of runs. */
export interface Position {
  /** The step ids from the root run down. */
  path: string[];
  /** The items of the maps above its run, outermost first. */
  within?: string[];
}

/** One thing that happened, for a line of progress. */
export type Happening = { at: string } & Position &
  (
    | { type: "step-started"; items?: number; goesOn?: true }
    | { type: "step-ended"; status: StepStatus; ms: number; error?: ErrorView; reused?: true }
    | { type: "item-failed"; item: string; error: ErrorView }
    | { type: "retry"; item?: string; attempt: number; delayMs: number; error: ErrorView }
    | { type: "rejected"; item?: string; try: number; feedback: string }
    | ({ type: "waiting" } & WaitView)
    | ({ type: "question" } & QuestionView)
    | ({ type: "brief" } & BriefView)
    | { type: "notice"; item?: string; text: string }
  );

export interface WaitOptions {
  signal?: AbortSignal;
  /** How often to look for what leaves no event in the run's own feed, such as a child's progress or an owner's death. */
  everyMs?: number;
}

/** Follows a run and its descendants through their event feeds, from any process. */
export interface RunWatch {
  /** Reads what is new. The view's outputs are all null: they may be large. */
  refresh(): Promise<{ run: RunView; happenings: Happening[] }>;
  /** Gives the run once it satisfies `isDone`, or as it then stands once the signal has aborted. */
  until(isDone: (run: RunView) => boolean | Promise<boolean>, options?: WaitOptions): Promise<RunView>;
}

export interface LogEntry extends Position {
  /** In a child run: the steps above it, each with its round and its try, such as `polish#2`. */
  parents?: string[];
  /** The unit's name and, in a map, its item. */
  unit: string;
  item?: string;
  attempt: number;
  /** From 2, for an attempt whose process was started again after an interruption. */
  execution?: number;
  stream: "stdout" | "stderr";
  text: string;
}

/** What `rerun` will do with a step. */
export interface RerunStep {
  path: string[];
  action: "reuse" | "partly" | "run";
  why: string;
}
