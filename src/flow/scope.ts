import { relative, resolve } from "node:path";
import type { Json, JsonObject } from "../base/json.ts";
import type { Kernel, RunApi, StepApi } from "../kernel/index.ts";
import type { EnvSource, FailureReason, Plan, Schema, SignalStep } from "../plan/plan.ts";
import type { Secrets } from "../plan/secrets.ts";
import type { AnsweredPrompt, Outcome, Units, Verdict } from "../process/unit.ts";
import type { ArtifactStore, RunArtifacts } from "../workspace/artifacts/store.ts";
import type { Span } from "../workspace/store/journal.ts";
import type { RunFiles, RunWorkspace, Workspace } from "../workspace/types.ts";
import type { FlowInput, Raise } from "./input.ts";
import type { Ledger } from "./limits/budget.ts";
import type { Pace } from "./limits/rest.ts";
import type { MachineLimits, Slots } from "./limits/slots.ts";
import type { UnitId } from "./names.ts";
import type { Answer } from "./notes.ts";
import type { Rerun } from "./record/reuse.ts";

/** What the interpreter needs from outside. */
export interface Services {
  plan(hash: string, run: RunApi): Promise<Plan>;
  /** Where on this machine a run that was started in this folder works, and within which limits. */
  settle(folder: string): Promise<{ folder: string; limits: MachineLimits }>;
  /** For the run at this path in the tree. */
  units(path: string[], run: RunApi): Units;
  workspace(files: RunFiles, run: Pick<RunApi, "queue">): Promise<RunWorkspace>;
  /** Without it, units are given no artifacts folder. */
  artifacts?: ArtifactStore;
  /** Differs once one of these env files has been edited. */
  digestEnv(sources: EnvSource[]): string | undefined;
  /** Reads the mocks of a run that really does the rest of its work. */
  mocks?(root: Plan, given: JsonObject): Promise<Mocking>;
  /** Where a rerun reads the runs before it. */
  records: Pick<Kernel, "events" | "value" | "usage">;
  /** In a dry run nothing waits, and these answer instead. */
  rehearsal?: {
    /** Whether the value is a generated sample, or a part of one, and so says nothing about the workflow. */
    isSample(value: Json): boolean;
    signal(path: string[], step: SignalStep): Json;
    answer(path: string[], name: string): Answer;
    reply(path: string[], unit: UnitId, schema: Schema | undefined): Json;
    /** A result to use in place of running the child. */
    child(
      path: string[],
      name: string,
      schema: Schema | undefined,
    ): { value: Json; reason?: FailureReason } | undefined;
  };
}

/** Each gives nothing for work that is not mocked. */
export interface Mocking {
  result(path: string[], unit: UnitId, schema: Schema | undefined): Outcome<Json> | undefined;
  verdict(path: string[], check: UnitId): Verdict | undefined;
  answer(path: string[], question: UnitId): Answer | undefined;
}

/** What a root run shares with its descendants. */
export interface Tree {
  services: Services;
  slots: Slots;
  raises: Raise[];
  secrets: Secrets;
  /** When the root was started or last resumed. An engine is asked in spite of a pause that is older. */
  openedAt: number;
  /** A secret has been replaced in some result. */
  hasRedacted: boolean;
  /** What stands on this machine for the folder in which the root was started. */
  folders: { stored: string; here: string };
  workspace: RunWorkspace;
  /** A dry run has none. */
  artifacts: RunArtifacts | undefined;
  /** In a rerun: the trees whose work may be reused. */
  earlierTrees: string[];
  mocking: Mocking | undefined;
  /** A resume may run a step again after its cleanup, so a replay can give other inputs to work that is done. */
  hasCleanup: boolean;
  /** Workers drive it, so it must not keep one of them while it waits for its turn in a folder. */
  isQueued: boolean;
  /** How many units and checks have begun and not ended, and how many of those the driver or a queue is doing. */
  open: { work: number; handedOut: number };
  /** Notices that were already given. */
  noticed: Set<string>;
}

/** A span of a workspace that several pieces of work share, because they may overlap. */
export interface SharedSpan {
  span: Span;
  /** Turns false when a failure in it is let pass. */
  isSound: boolean;
}

/** Where work is done. */
export interface Location {
  workspace: Workspace;
  folder: string;
  /** For a unit's own worktree: the folder that it was cut from, and the checkpoint that it started with. */
  cut?: { root: string; origin: string | null };
  shared?: SharedSpan;
}

/** Where a run stands in its tree. */
export interface Place {
  tree: Tree;
  plan: Plan;
  pace: Pace;
  location: Location;
  /** The units that lead from the root to this run, each with a slash after its name. */
  unitPath: string;
  /** The steps above it, each under its own `unitPath`. */
  stepsAbove: string[];
  parentLedger?: Ledger;
  rerun?: Rerun;
  /** What the latest resume said, while the run or the step above it goes on from there. */
  hint?: string;
  /** For a group: the conversations of the steps above it. */
  exchangesAbove?: Map<string, AnsweredPrompt>;
  /** Resolves when an ancestor is going to stop. */
  parentStopping?: Promise<void>;
}

/** One run, as it is being interpreted. */
export interface Scope extends Place {
  input: FlowInput;
  steps: StepApi;
  run: RunApi;
  ledger: Ledger;
  /** Of the params and all that is inherited. Made once, because params may be large. */
  givenHash: string;
  /** Of the steps that have run. */
  outputs: Map<string, Json>;
  /** By step: the latest prompt that was answered. */
  exchanges: Map<string, AnsweredPrompt>;
  /** By step: undoes one that has started. */
  cleanups: Map<string, () => Promise<void>>;
  /** Resolves when a step has failed, here or in an ancestor, and so the run will stop. */
  stopping: Promise<void>;
  /** Interprets a child's plan. */
  interpret(context: { input: FlowInput; step: StepApi; run: RunApi }, place: Place): Promise<Json>;
}

/** A folder on this machine, as the machine that started the run names it. */
export function storedFolderOf({ folders: { stored, here } }: Tree, folder: string): string {
  const below = relative(here, folder);
  return stored === here || below.startsWith("..") ? folder : resolve(stored, below);
}

/** The reverse of `storedFolderOf`. */
export function localFolderOf({ folders: { stored, here } }: Tree, folder: string): string {
  const below = relative(stored, folder);
  return below.startsWith("..") ? folder : resolve(here, below);
}
