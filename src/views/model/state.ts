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
  /** The kernel step's. */
  name: string;
  unit: UnitId;
  /** The label of its item. */
  item?: string;
  kind: WorkKind | WaitKind;
  /** From 1. An attempt that is executed again after an interruption keeps its number. */
  number?: number;
  start: number;
  end?: number;
  /** `adopted` is an execution that found an earlier one's process, and so stands for nothing of its own. */
  status?: "completed" | "failed" | "interrupted" | "adopted";
  /** The number of the event that holds its result. */
  seq?: number;
  usage?: Usage;
  error?: ErrorView;
  /** The span of the workspace's journal that holds its changes to files. */
  span?: string;
  /** A rerun copied it from an earlier run. */
  isCopy?: true;
  /** A model or an agent does it. */
  onEngine?: true;
  /** What an agent is doing now. */
  activity?: string;
  /** When the agent last reported its activity. */
  heardAt?: number;
  /** How long its process had been over when it was adopted. */
  idleMs?: number;
  child?: string;
  /** What it waits for. A signal that has come is removed, though a worker may record that only much later. */
  wait?: { signal?: string; until?: number; rateLimit?: true; reason?: string };
}

export interface Interval {
  start: number;
  end: number;
}

export interface StepState {
  id: string;
  /** The number of its first event. */
  order: number;
  /** As its own events have it. One that is `running` here may wait, or have stopped with its run. */
  status: Exclude<StepStatus, "waiting" | "interrupted" | "canceled">;
  /** The run went past it, so a resume does not open it again. */
  isFinal?: boolean;
  startedAt?: number;
  endedAt?: number;
  /** For how long the run was stopped between those two times. */
  stoppedMs?: number;
  /** The last of those stops, less the part in which its units went on alone. */
  lastStop?: Interval;
  error?: ErrorView;
  /** The number of the event that holds its output. */
  outputSeq?: number;
  reuse?: ReuseNote;
  try?: number;
  round?: number;
  engines?: string[];
  denied?: string[];
  /** Of its own attempts that have ended. */
  usage?: Usage;
  items?: Items;
  /** In code: the map that this step is an item of. */
  map?: string;
}

export interface ChildState {
  step: string;
  /** The name of the kernel step that started it. */
  unit: string;
  item?: string;
  /** Set for an item of a plan's map that workers do. Its run stands for the unit, and is no child workflow. */
  queue?: string;
}

export interface RunState {
  /** The number of the last event that has been applied. */
  seq: number;
  /** The time of that event. */
  at: number;
  isPlan: boolean;
  /** The step ids from the root run down to this one. */
  path: string[];
  steps: Map<string, StepState>;
  /** In code each item is a step, and these are the maps that they form. */
  maps: Map<string, StepState>;
  /** In code: the completed steps that may be left out later, oldest first. */
  recent: { steps: string[]; items: string[] };
  leftOut: { steps: number; items: number };
  /** By the name of the kernel step, which does one thing at a time. */
  open: Map<string, Attempt>;
  /** The executions that a stop or a crash cut short, until their steps go on. */
  interrupted: Map<string, Attempt>;
  /** By signal: the kernel steps that wait for it, oldest first. */
  listening: Map<string, string[]>;
  /** By kernel step: what an attempt has used that is not yet in the run's own usage. */
  spending: Map<string, { step: string; usage: Usage }>;
  /** By id. */
  children: Map<string, ChildState>;
  /** When the run stopped, if it has not been resumed since. */
  stoppedAt?: number;
  hasCheckpoints?: true;
}

/** What a plan's run is given, as far as it says which steps there are. */
export interface Outline {
  steps: string[];
  path: string[];
  /** For the run of a queued item: its map, whose start nothing in that run announces. */
  itemOf?: string;
}

/** A workflow in code has no outline, since its steps are known only as they come. */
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

/** Whether a process or a function is executing, so that a stop ends it. A wait and a child outlive a stop. */
export function isExecution({ kind }: Pick<Attempt, "kind">): boolean {
  return kind === "work" || kind === "gate";
}
