// What the dashboard shows. Times that are numbers are epoch milliseconds.
import type { BriefView, QuestionView } from "../../runs/people/views.ts";
import type { WorkView } from "../../runs/worktrees/views.ts";
import type { ErrorView, RunStatus, RunSummary, StepStatus, StepView } from "../types.ts";

export interface RunQuery {
  status?: RunStatus;
  workflow?: string;
  project?: string;
  /** The `next` of the page before. */
  before?: string;
}

export type RunRow = Omit<RunSummary, "output"> & { project: string | null };

export interface RunPage {
  runs: RunRow[];
  next: string | null;
}

export interface Facets {
  workflows: string[];
  projects: string[];
}

/** A run that will not go on until a person acts. One without a question is blocked. */
export interface Attention extends RunRow {
  question?: QuestionView;
  questions: number;
}

/** A null cost is unknown, which is not 0. */
export type Spend = RunSummary["usage"];

/** A step as its plan declares it. */
export interface StepOutline {
  id: string;
  kind: "command" | "prompt" | "child" | "route" | "sleep" | "signal";
  /** Its engine, its child workflow or its signal. */
  detail?: string;
  /** Such as `map`, `gate` and `worktree`. */
  marks: string[];
  /** The steps that it directly waits for. */
  after: string[];
}

export interface ChildRow {
  id: string;
  workflow: string;
  status: RunStatus;
  item?: string;
}

export interface StepCard extends Pick<StepView, "id" | "error" | "reused" | "try" | "round" | "waitingFor"> {
  status: StepStatus;
  start?: number;
  end?: number;
  usage: Spend;
  /** A map in code does not tell its `total`. */
  items?: { total?: number; done: number; failed: number };
  /** Some of its units in flight, and some of its items that failed. */
  active: { unit: string; item?: string; activity?: string }[];
  failures: { unit: string; item: string; message: string }[];
  /** Of a step that is no map. */
  child?: ChildRow;
}

/** The first few of many. */
export interface Some<Each> {
  count: number;
  first: Each[];
}

export interface RunHead extends RunRow {
  parent: string | null;
  /** A durable function, which only a program that has its code can drive. */
  isCode: boolean;
  hasChanges: boolean;
  unserved?: string;
  canResume: boolean;
  /** The limit that stopped it. */
  spent?: { limit: "maxUnits" | "maxTokens" | "maxCostUsd"; used: number };
  questions: Some<QuestionView>;
  briefs: Some<BriefView>;
  /** The names of the signals that it or a descendant waits for. */
  signals: string[];
}

export type CellState = "pending" | "running" | "waiting" | "completed" | "failed";

/** Neighbouring items of a map. Each character of `states` is the first letter of a `CellState`. */
export interface CellPatch {
  step: string;
  from: number;
  states: string;
}

/** What has changed in a run since a cursor. */
export interface RunFrame {
  id: string;
  cursor: string;
  /** It stands alone, and whatever was known of the run is to be dropped. */
  isWhole: boolean;
  outline?: StepOutline[];
  head?: RunHead;
  steps: StepCard[];
  cells: CellPatch[];
}

export type WorkKind = "work" | "gate" | "child";
export type WaitKind = "person" | "driver" | "signal" | "sleep" | "backoff" | "limit";

export interface Bar {
  kind: WorkKind | WaitKind;
  start: number;
  /** Absent while it goes on. */
  end?: number;
  failed?: true;
  unit: string;
  item?: string;
  /** How many it stands for, where there are too many to draw each. */
  count?: number;
}

export interface TimelineRow {
  step: string;
  start: number;
  end?: number;
  /** The run would have ended sooner if this step had. */
  isCritical: boolean;
  /** Bars in one track do not overlap, unless there are more at once than there are tracks. */
  tracks: Bar[][];
}

export interface Timeline {
  start: number;
  end?: number;
  rows: TimelineRow[];
  /** Rows past the limit. */
  leftOut: number;
  /** From each failure, block or cancellation to the resume that followed it. */
  stops: { start: number; end: number }[];
}

/** Text that may have been cut at the dashboard's limit. */
export interface Excerpt {
  text: string;
  /** How many characters are missing from its end. */
  cut: number;
}

/** What a person is asked to approve. */
export interface Evidence {
  result: Excerpt;
  diff: Excerpt | null;
  diffError?: string;
}

/** `digest` stands for the unit and its whole diff. */
export type Work = Omit<WorkView, "diff"> & { diff: Excerpt; digest: string };

export interface AttemptView {
  name: string;
  kind: Bar["kind"];
  attempt?: number;
  start: number;
  end?: number;
  /** `interrupted` when it was cut short, with no result. */
  status: "running" | "waiting" | "completed" | "failed" | "interrupted";
  usage: Spend;
  error?: ErrorView;
}

export interface VerdictView {
  try: number;
  by: "schema" | "command" | "judge" | "person" | "until";
  passed: boolean;
  feedback?: string;
  at: number;
}

/** A check's command, or the judge's rubric. */
interface Criterion extends Excerpt {
  by: "until" | "command" | "judge";
}

export interface UnitDetail {
  unit: string;
  step: string;
  item?: string;
  status: StepStatus;
  error?: ErrorView;
  usage: Spend;
  /** What it was asked on its latest try. */
  asked?: { kind: "prompt" | "command" } & Excerpt;
  attempts: AttemptView[];
  criteria: Criterion[];
  verdicts: VerdictView[];
  result?: Excerpt;
  child?: string;
  /** For a step that repeats. The last may be only the check that ended the loop. */
  rounds: { unit: string; hasWork: boolean }[];
  hasDiff: boolean;
}
