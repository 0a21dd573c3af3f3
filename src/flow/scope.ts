import { relative, resolve } from "node:path";
import type { Json } from "../base/json.ts";
import type { Kernel, RunApi, StepApi } from "../kernel/index.ts";
import type { FailureReason, Plan, Schema, SignalStep } from "../plan/plan.ts";
import type { Secrets } from "../plan/secrets.ts";
import type { Units } from "../units/types.ts";
import type { Ledger } from "./budget.ts";
import type { Debts } from "./debts.ts";
import type { FlowInput, Raise } from "./input.ts";
import type { Past } from "./past.ts";
import type { Answer } from "./person.ts";
import type { Pace } from "./rest.ts";
import type { MachineLimits, Slots } from "./slots.ts";

/** What the interpreter needs from outside. */
export interface Services {
  plan(hash: string, run: RunApi): Promise<Plan>;
  /** Where on this machine a run that was started in this folder works, and within which limits. */
  settle(folder: string): Promise<{ folder: string; limits: MachineLimits }>;
  /** For the run at this path in the tree. */
  units(path: string[], run: RunApi): Units;
  /** Where a rerun reads the run before it. */
  records: Pick<Kernel, "events" | "value">;
  /** In a dry run nothing waits, and these answer instead. */
  rehearsal?: {
    signal(path: string[], step: SignalStep): Json;
    answer(path: string[], name: string): Answer;
    /** A result to use in place of running the child. */
    child(
      path: string[],
      name: string,
      schema: Schema | undefined,
    ): { value: Json; reason?: FailureReason } | undefined;
  };
}

/** What a root run shares with its descendants. */
export interface Tree {
  services: Services;
  slots: Slots;
  raises: Raise[];
  secrets: Secrets;
  /** What stands on this machine for the folder in which the root was started. */
  folders: { stored: string; here: string };
  /** Notices that were already given. */
  noticed: Set<string>;
}

/** Where a run stands in its tree. */
export interface Place {
  tree: Tree;
  plan: Plan;
  pace: Pace;
  parentLedger?: Ledger;
  past?: Past;
  debts?: Debts;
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
  /** Resolves when a step has failed, here or in an ancestor, and so the run will stop. */
  stopping: Promise<void>;
  /** Interprets a child's plan. */
  interpret(context: { input: FlowInput; step: StepApi; run: RunApi }, place: Place): Promise<Json>;
}

/** Where the run's units and children work, as the machine that started it names the place. */
export function storedFolderOf({ input, plan }: Scope): string {
  return resolve(input.folder, plan.workingDirectory ?? ".");
}

/** The same place on this machine. */
export function folderOf(scope: Scope): string {
  const { stored, here } = scope.tree.folders;
  return stored === here ? storedFolderOf(scope) : resolve(here, relative(stored, storedFolderOf(scope)));
}
