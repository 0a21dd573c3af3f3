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
  /** Limits the list to runs started at or after `since`, and before `until`. */
  since?: number;
  until?: number;
  /** The `next` of the previous page. */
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
  /** The first question, the signal's name, why the run is blocked, or the first unit whose work has yet to land. */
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
  /** Badges such as `map`, `gate` and `worktree`. */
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
   * A map in code has no `total`. `states` has the first letter of each item's state, with a count after a letter that
   * repeats: `c12fr2p85`.
   */
  items?: { total?: number; done: number; failed: number; states: string };
  /** The first few running units, and the first few failed items. */
  active: Some<{ unit: string; item?: string; activity?: string }>;
  failures: FailureRow[];
  /** The child run of a step that is not a map. */
  child?: ChildRow;
}

/** The first few entries of a list, and its full length. */
export interface Some<Each> {
  count: number;
  first: Each[];
}

export interface RunHead extends RunRow {
  parent: string | null;
  /** The run is a workflow in code, so only a program that has the code can execute it. */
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
  /** The frame is complete, and replaces whatever the page knew of the run. */
  isWhole: boolean;
  outline?: StepOutline[];
  head?: RunHead;
  steps: StepCard[];
}

export interface Bar {
  kind: WorkKind | WaitKind;
  start: number;
  /** Omitted while the bar is in progress. */
  end?: number;
  /** Omitted if the bar has completed or is in progress. */
  ending?: "failed" | "interrupted";
  unit: string;
  item?: string;
  /** How many bars were merged into this one, when there are too many to draw. */
  count?: number;
}

export interface TimelineRow {
  step: string;
  start: number;
  end?: number;
  /** The time spent working or waiting, without the run's stops. Omitted while the step is in progress. */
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
  /** How many rows were left out because of the limit. */
  leftOut: number;
  /** The periods in which nothing executed the run, because it had stopped or its process had died. */
  stops: { start: number; end: number }[];
}

/** The start of a text. The page can ask for the rest of a long one, a piece at a time. */
export interface Excerpt {
  text: string;
  /** How many characters are missing from its end. */
  cut: number;
  /** Where the missing characters are cached. */
  rest?: { id: string; from: number; to: number };
}

/** Lists every changed file. Those after the first few screens have no `text` until they are opened. */
export interface DiffView {
  files: ({ path: string; added: number; removed: number } & Excerpt)[];
}

/** What a person is asked to approve. */
export interface Evidence {
  /** Null for a free-form question that has no result to show. */
  result: Excerpt | null;
  diff: DiffView | null;
  diffError?: string;
  /** An earlier approval of this result was void, because files had changed in the meantime. */
  followsVoidApproval: boolean;
}

/** The outcome of a question. `withdrawn` means that it was closed without an answer. */
export interface QuestionFate {
  fate: "open" | "approved" | "rejected" | "answered" | "void" | "withdrawn";
  reason?: string;
}

/** One level of the breadcrumb trail from a root run down to a unit. */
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
  /** The prompt or command as it is written in the workflow. */
  asked?: { kind: "prompt" | "command" } & Excerpt;
  tries: TryDetail[];
  criteria: Criterion[];
  result?: Excerpt;
  child?: string;
  /** The rounds of a step that repeats. The last may be only the check that ended the loop. */
  rounds: { unit: string; hasWork: boolean }[];
  hasDiff: boolean;
}
