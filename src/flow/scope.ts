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
import type { IdleTracker } from "./limits/permits.ts";
import type { MachineLimits, Slots } from "./limits/slots.ts";
import type { UnitId } from "./names.ts";
import type { Answer } from "./notes.ts";
import type { Rerun } from "./record/reuse.ts";

/** What the interpreter needs from outside. */
export interface Services {
  plan(hash: string, run: RunApi): Promise<Plan>;
  /** Maps the folder in which a run was started to a folder on this machine, and returns this machine's limits. */
  resolveFolder(folder: string): Promise<{ folder: string; limits: MachineLimits }>;
  /** Returns the executor of units for the run at this path in the tree. */
  units(path: string[], run: RunApi): Units;
  workspace(files: RunFiles, run: Pick<RunApi, "queue">): Promise<RunWorkspace>;
  /** Without it, units are given no artifacts folder. */
  artifacts?: ArtifactStore;
  /** Returns a digest that changes when one of these env files is edited. */
  digestEnv(sources: EnvSource[]): string | undefined;
  /** Parses the mocks of a partly mocked run. */
  mocks?(root: Plan, given: JsonObject): Promise<MockLookup>;
  /** The store from which a rerun reads earlier runs. */
  records: Pick<Kernel, "events" | "value" | "usage">;
  /** Set in a dry run, which never waits and takes its answers from here. */
  dryRun?: {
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

/** Looks up the mocks of a run. Each method returns undefined for work that is not mocked. */
export interface MockLookup {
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
  /** When the root was started or last resumed. An engine pause from before this time is ignored. */
  openedAt: number;
  /** A secret has been replaced in some result. */
  hasRedacted: boolean;
  /** The folder in which the root was started, as it is stored and as it is on this machine. */
  folders: { stored: string; here: string };
  workspace: RunWorkspace;
  /** A dry run has no artifacts. */
  artifacts: RunArtifacts | undefined;
  /** In a rerun, the trees whose work may be reused. */
  earlierTrees: string[];
  mocking: MockLookup | undefined;
  /** Some step has `cleanup`. A resume may run it again, so a replay can give different inputs to finished work. */
  hasCleanup: boolean;
  /** The run is on a queue, so it must not occupy a worker while it waits for its turn in a folder. */
  isQueued: boolean;
  /** How many units and checks are in progress, and how many of those are delegated to the driver or a queue. */
  open: { work: number; delegated: number };
  /** The notices that were already emitted. */
  noticed: Set<string>;
}

/** A span of a workspace that several pieces of work share, because they may overlap. */
export interface SharedSpan {
  span: Span;
  /** Becomes false when a failure in the span is tolerated. */
  isSound: boolean;
}

/** Where work is done. */
export interface Location {
  workspace: Workspace;
  folder: string;
  /**
   * Set in a unit's own worktree: the folder that the worktree was made from, and the checkpoint that it started at.
   */
  worktreeBase?: { root: string; origin: string | null };
  shared?: SharedSpan;
}

/** A run's position in its tree, and what it inherits from its parent. */
export interface TreePosition {
  tree: Tree;
  plan: Plan;
  idleTracker: IdleTracker;
  location: Location;
  /** The units that lead from the root to this run, each with a slash after its name. */
  unitPath: string;
  /** The enclosing steps, each prefixed with its own `unitPath`. */
  stepsAbove: string[];
  parentLedger?: Ledger;
  rerun?: Rerun;
  /** The hint of the latest resume, if it applies to this run. */
  hint?: string;
  /** For a group, the conversations of the enclosing steps. */
  exchangesAbove?: Map<string, AnsweredPrompt>;
  /** Resolves when an ancestor is about to stop. */
  parentStopping?: Promise<void>;
}

/** The state of one run while it is interpreted. */
export interface Scope extends TreePosition {
  input: FlowInput;
  steps: StepApi;
  run: RunApi;
  ledger: Ledger;
  /** The hash of the params and everything inherited. It is computed once, because params may be large. */
  givenHash: string;
  /** The outputs of the steps that have run, by step id. */
  outputs: Map<string, Json>;
  /** The latest answered prompt of each step. */
  exchanges: Map<string, AnsweredPrompt>;
  /** The cleanup function of each step that has started. */
  cleanups: Map<string, () => Promise<void>>;
  /** Resolves when a step has failed, here or in an ancestor, and so the run will stop. */
  stopping: Promise<void>;
  /** Interprets a child's plan. */
  interpret(context: { input: FlowInput; step: StepApi; run: RunApi }, position: TreePosition): Promise<Json>;
}

/** The engine that a rerun or the latest resume has moved the tree's work to, if any. */
export function engineOverrideOf({ raises }: Tree): Raise["engine"] {
  return raises.findLast(({ engine }) => engine)?.engine;
}

/** Translates a folder on this machine to its path on the machine that started the run. */
export function storedFolderOf({ folders: { stored, here } }: Tree, folder: string): string {
  const below = relative(here, folder);
  return stored === here || below.startsWith("..") ? folder : resolve(stored, below);
}

/** The reverse of `storedFolderOf`. */
export function localFolderOf({ folders: { stored, here } }: Tree, folder: string): string {
  const below = relative(stored, folder);
  return below.startsWith("..") ? folder : resolve(here, below);
}
