import type { Json } from "../base/json.ts";
import type { Schema } from "../plan/plan.ts";
import type { RunStatus } from "./statuses.ts";

export type { RunStatus };

export interface ErrorView {
  code: string;
  message: string;
  /** What to do before continuing, when `pawl resume` alone will not help. */
  hint?: string;
  /** The last lines that the failing unit printed. */
  tail?: string;
}

/** What a run or step has used. A null cost means unknown, not 0. `tokens` may omit the calls counted in `cutShort`. */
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
  /** The total for the run and its descendants. */
  usage: Spend;
  /** How many items and steps failed without stopping the run, through `on_error: continue` or a `catch` in code. */
  tolerated?: number;
  /** The folder that the run was started in. It is empty for a workflow in code. */
  folder: string;
  /** Set if the run works on a branch, in a checkout of its own. */
  branch?: string;
  /** Mocks replaced some of its work. */
  mocked?: true;
  /** The queue whose workers execute the run. */
  queue?: string;
  createdAt: string;
  updatedAt: string;
}

export interface RunView extends RunSummary {
  /** For a child run, the item, round and try that started it. `try` is omitted for the first. */
  item?: string;
  round?: number;
  try?: number;
  steps: StepView[];
  /** The rerun that has replaced this run, which can therefore never be resumed. */
  supersededBy?: string;
  /** For a long run in code, how many earlier completed steps are left out of `steps`. */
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
  /** The wait is for an engine's rate limit or quota, which ends at `until`. */
  rateLimit?: true;
  /** The server's explanation of why an engine has to be waited for. */
  reason?: string;
  /** The wait is for a worker on this queue. */
  queue?: string;
}

/** A result that waits for a person's approval, or a question that waits for their answer. */
export interface QuestionView {
  /** Identifies this question within the tree of runs, such as `fix@1`, `review[3]@2` or `deploy/upload@1`. */
  name: string;
  item?: string;
  question: string;
  /** The exact commands to run: `approve` and `reject` for an approval, or `answer` for a question. */
  approve?: string;
  reject?: string;
  answer?: string;
  /** The schema that an answer must match. Without one, any text is accepted. */
  schema?: Schema;
  /** The answers that the schema allows, where it lists them. */
  choices?: Json[];
}

/** A unit that waits for the agent that drives Pawl. */
export interface BriefView {
  /** Identifies this attempt within the tree of runs, such as `review[3]`, `review[3].2` or `fix@2:judge`. */
  unit: string;
  item?: string;
  /** When it times out. */
  until?: string;
  /** The exact command that reports the result, which it reads from stdin. */
  report: string;
}

export interface ItemFailure {
  index: number;
  /** The item's label. */
  item: string;
  error: ErrorView;
}

export interface StepView {
  id: string;
  status: StepStatus;
  output: Json;
  error?: ErrorView;
  /** A rerun reused the whole step. */
  reused?: true;
  startedAt?: string;
  endedAt?: string;
  /** How long the run was stopped between `startedAt` and `endedAt`. */
  stoppedMs?: number;
  /** What the step used, including its gate and children. It is omitted if the step used nothing. */
  usage?: Spend;
  /** The item counts of a map. `done` includes `failed`. */
  items?: { total: number; done: number; failed: number };
  /** The items that failed, named by their item. */
  failures?: ItemFailure[];
  /** The engines that ran and judged the step's units, if the step had a choice of engines. */
  engines?: string[];
  /** What the step's units were denied: a tool by the agent, or `network <host>:<port>` by the sandbox. */
  denied?: string[];
  /** The gate's current try. It is omitted for the first. */
  try?: number;
  /** The round of a `repeat`. */
  round?: number;
  /** The units that are running now. */
  active?: { name: string; item?: string; activity?: string; heardAt?: string; startedAt: string }[];
  waitingFor?: WaitView;
  /** The open questions. */
  questions?: QuestionView[];
  /** The units that are ready for the driver. */
  briefs?: BriefView[];
  children?: RunView[];
}

/** The position of a step in a tree of runs. */
export interface Position {
  /** The step ids from the root run down. */
  path: string[];
  /** The items of the maps that enclose the step's run, outermost first. */
  within?: string[];
}

/** An event that is shown as a line of progress. */
export type ProgressEntry = { at: string } & Position &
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
  /**
   * How often to poll for changes that add no event to the run's feed, such as a child's progress or an owner's death.
   */
  everyMs?: number;
}

/** Follows a run and its descendants through their event feeds, from any process. */
export interface RunWatch {
  /** Reads new events. Every output in the view is null, because outputs may be large. */
  refresh(): Promise<{ run: RunView; progress: ProgressEntry[] }>;
  /** Returns the run once it satisfies `isDone`, or in its current state once the signal aborts. */
  until(isDone: (run: RunView) => boolean | Promise<boolean>, options?: WaitOptions): Promise<RunView>;
}

export interface LogEntry extends Position {
  /** In a child run, the enclosing steps, each with its round and try, such as `polish#2`. */
  parents?: string[];
  /** The unit's name and, in a map, its item. */
  unit: string;
  item?: string;
  attempt: number;
  /** Counts from 2, for an attempt whose process was started again after an interruption. */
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
