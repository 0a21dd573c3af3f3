// What the dashboard shows. Times that are numbers are epoch milliseconds.
import type { WaitKind, WorkKind } from "../model/state.ts";
import type { TryView } from "../tries.ts";
import type {
  BriefView,
  ErrorView,
  QuestionView,
  RunStatus,
  RunSummary,
  Spend,
  StepStatus,
  StepView,
} from "../types.ts";

export type { AttemptView, VerdictView } from "../tries.ts";

export interface RunQuery {
  status?: RunStatus;
  workflow?: string;
  project?: string;
  /** Only the runs that were started from the first time on, and before the second. */
  since?: number;
  until?: number;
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

/** A run that needs a person. */
export interface Attention extends RunRow {
  needs: "answer" | "signal" | "resume" | "landing";
  /** The first question, the signal's name, why it is blocked, or the first unit whose work has yet to land. */
  subject: string;
  item?: string;
  /** How many questions, signals or units there are. */
  count: number;
}

/** A step as its plan declares it. */
export interface StepOutline {
  id: string;
  kind: "command" | "prompt" | "child" | "route" | "sleep" | "signal" | "ask";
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

export interface FailureRow {
  unit: string;
  item: string;
  message: string;
}

export interface StepCard
  extends Pick<StepView, "id" | "error" | "reused" | "try" | "round" | "waitingFor" | "stoppedMs" | "denied"> {
  status: StepStatus;
  start?: number;
  end?: number;
  usage: Spend;
  /**
   * A map in code does not tell its `total`. `states` has the first letter of each item's state, and a count after a letter
   * that repeats: `c12fr2p85`.
   */
  items?: { total?: number; done: number; failed: number; states: string };
  /** The first of its units in flight, and of its items that failed. */
  active: Some<{ unit: string; item?: string; activity?: string }>;
  failures: FailureRow[];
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
  canRewind: boolean;
  /** How many completed steps of a long run in code are not among its cards. */
  stepsLeftOut: number;
  unserved?: string;
  canResume: boolean;
  /** The limit that stopped it. */
  spent?: { limit: "maxUnits" | "maxTokens" | "maxCostUsd"; used: number };
  questions: Some<QuestionView>;
  briefs: Some<BriefView>;
  /** The names of the signals that it or a descendant waits for. */
  signals: string[];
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
}

export interface Bar {
  kind: WorkKind | WaitKind;
  start: number;
  /** Absent while it goes on. */
  end?: number;
  /** Absent for one that has completed, or goes on. */
  ending?: "failed" | "interrupted";
  unit: string;
  item?: string;
  /** How many it stands for, where there are too many to draw each. */
  count?: number;
}

export interface TimelineRow {
  step: string;
  start: number;
  end?: number;
  /** The time in which it worked or waited, which leaves out the run's stops. Absent while it goes on. */
  ms?: number;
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
  /** The times in which nothing drove the run: it had stopped, or its process was gone. */
  stops: { start: number; end: number }[];
}

/** The start of a text. The page can ask for the rest of a long one, a piece at a time. */
export interface Excerpt {
  text: string;
  /** How many characters are missing from its end. */
  cut: number;
  /** Where they are kept. */
  rest?: { id: string; from: number; to: number };
}

/** Every file that has changed. Those past the first few screens have no `text` until they are opened. */
export interface DiffView {
  files: ({ path: string; added: number; removed: number } & Excerpt)[];
}

/** What a person is asked to approve. */
export interface Evidence {
  /** Null for a question in words that has nothing to show. */
  result: Excerpt | null;
  diff: DiffView | null;
  diffError?: string;
  /** This result was approved before, and files had changed by then. */
  followsVoidApproval: boolean;
}

/** What has become of a question. One that is `withdrawn` was closed with no answer. */
export interface QuestionFate {
  fate: "open" | "approved" | "rejected" | "answered" | "void" | "withdrawn";
  reason?: string;
}

/** One level of the way from a root run down to a unit. */
export interface Crumb {
  run: string;
  unit: string;
  item?: string;
  /** The run that the unit has started. */
  child: string;
}

export interface TryDetail extends Omit<TryView, "prompts" | "questions" | "result" | "span"> {
  questions?: { question: string; answer?: Excerpt }[];
  prompts: ({ to: "unit" | "judge" } & Excerpt)[];
  result?: Excerpt;
  hasDiff: boolean;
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
  /** The whole item, of which `item` is a label. */
  value?: Excerpt;
  /** As its workflow has it. */
  asked?: { kind: "prompt" | "command" } & Excerpt;
  tries: TryDetail[];
  criteria: Criterion[];
  result?: Excerpt;
  child?: string;
  /** For a step that repeats. The last may be only the check that ended the loop. */
  rounds: { unit: string; hasWork: boolean }[];
  hasDiff: boolean;
}
