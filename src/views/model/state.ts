// What is known of one run after some of its events. It is plain data, so that a long run can store it as its summary.
import type { UnitId } from "../../flow/names.ts";
import type { ReuseNote } from "../../flow/notes.ts";
import type { Usage } from "../../kernel/index.ts";
import type { ErrorView, StepStatus } from "../types.ts";
import type { Items } from "./items.ts";

export type WorkKind = "work" | "gate" | "child";
export type WaitKind = "person" | "driver" | "signal" | "sleep" | "backoff" | "limit";

/** One execution of a kernel step, or one of its waits. Times are epoch milliseconds. */
export interface Attempt {
  /** The name of the kernel step. */
  name: string;
  unit: UnitId;
  /** The label of its item. */
  item?: string;
  kind: WorkKind | WaitKind;
  /** Counts from 1. An attempt that is executed again after an interruption keeps its number. */
  number?: number;
  start: number;
  end?: number;
  /** `adopted` marks an execution that took over an earlier one's process, and so did no work of its own. */
  status?: "completed" | "failed" | "interrupted" | "adopted";
  /** The sequence number of the event that holds its result. */
  seq?: number;
  usage?: Usage;
  error?: ErrorView;
  /** The span of the workspace's journal that holds its changes to files. */
  span?: string;
  /** A rerun copied it from an earlier run. */
  isCopy?: true;
  /** A model or an agent runs it. */
  onEngine?: true;
  /** What an agent is doing now. */
  activity?: string;
  /** When the agent last reported its activity. */
  heardAt?: number;
  /** How long its process had already been finished when it was adopted. */
  idleMs?: number;
  child?: string;
  /** What it waits for. This is cleared when its signal arrives, though a worker may record the end only much later. */
  wait?: { signal?: string; until?: number; rateLimit?: true; reason?: string };
}

export interface Interval {
  start: number;
  end: number;
}

export interface StepState {
  id: string;
  /** The sequence number of its first event. */
  order: number;
  /** The status according to its own events. A step that is `running` here may be waiting, or stopped with its run. */
  status: Exclude<StepStatus, "waiting" | "interrupted" | "canceled">;
  /** The run has moved past it, so a resume does not reopen it. */
  isFinal?: boolean;
  startedAt?: number;
  endedAt?: number;
  /** How long the run was stopped between `startedAt` and `endedAt`. */
  stoppedMs?: number;
  /** The last of those stops, minus the time in which its units kept working. */
  lastStop?: Interval;
  error?: ErrorView;
  /** The sequence number of the event that holds its output. */
  outputSeq?: number;
  reuse?: ReuseNote;
  try?: number;
  round?: number;
  engines?: string[];
  denied?: string[];
  /** The usage of its own attempts that have ended. */
  usage?: Usage;
  items?: Items;
  /** In code, the map that this step is an item of. */
  map?: string;
}

export interface ChildState {
  step: string;
  /** The name of the kernel step that started it. */
  unit: string;
  item?: string;
  /** Set for a queued item of a plan's map. Such a run executes the unit itself, and is not a child workflow. */
  queue?: string;
}

export interface RunState {
  /** The sequence number of the last event that has been applied. */
  seq: number;
  /** The time of that event. */
  at: number;
  isPlan: boolean;
  /** The step ids from the root run down to this one. */
  path: string[];
  steps: Map<string, StepState>;
  /** In code each item is a step, and these are the maps that they form. */
  maps: Map<string, StepState>;
  /** In code, the completed steps that may be dropped later, oldest first. */
  recent: { steps: string[]; items: string[] };
  leftOut: { steps: number; items: number };
  /** The open attempts, by the name of their kernel step, which has only one at a time. */
  open: Map<string, Attempt>;
  /** The executions that a stop or a crash interrupted. Each stays here until its step continues. */
  interrupted: Map<string, Attempt>;
  /** The kernel steps that wait for each signal, oldest first. */
  listening: Map<string, string[]>;
  /** The usage of each kernel step's open attempt, which is not yet in the run's own usage. */
  spending: Map<string, { step: string; usage: Usage }>;
  /** The child runs, by id. */
  children: Map<string, ChildState>;
  /** When the run stopped, if it has not been resumed since. */
  stoppedAt?: number;
  hasCheckpoints?: true;
}

/** The part of a plan run's input that says which steps there are. */
export interface Outline {
  steps: string[];
  path: string[];
  /** For the run of a queued item, the id of its map. No event in that run announces the map's start. */
  itemOf?: string;
}

/** A workflow in code has no outline, since its steps are known only as they run. */
export function initialState(outline: Outline | undefined): RunState {
  const steps = (outline?.steps ?? []).map((id, order): [string, StepState] => [
    id,
    { id, order, status: id === outline?.itemOf ? "running" : "pending" },
  ]);
  return {
    ...{ seq: 0, at: 0, isPlan: outline !== undefined, path: outline?.path ?? [] },
    ...{ steps: new Map(steps), maps: new Map(), recent: { steps: [], items: [] }, leftOut: { steps: 0, items: 0 } },
    ...{ open: new Map(), interrupted: new Map(), listening: new Map(), spending: new Map(), children: new Map() },
  };
}

/** Whether a process or function is executing, in which case a stop ends it. Waits and children survive a stop. */
export function isExecution({ kind }: Pick<Attempt, "kind">): boolean {
  return kind === "work" || kind === "gate";
}
