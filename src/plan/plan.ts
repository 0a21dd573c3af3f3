import type { Json, JsonObject } from "../base/json.ts";
import type { DIALECTS, Platform } from "./platforms.ts";
import type { FAILURE_REASONS } from "./reasons.ts";

/** Everything that decides what a run does. Defaults, aliases and other spellings are already resolved. */
export interface Plan {
  format: 1;
  name: string;
  description?: string;
  /** A task: exactly one step, and no level of depth. */
  task?: true;
  /** Steps that were written inside a step. They also read its item, and the steps above it. */
  group?: true;
  /** A task's. None of them fires until the user enables the task's schedule. */
  schedules?: Schedule[];
  trigger?: Trigger;
  /** A task's: the folder for its unit or its child run, relative to the run's own. */
  workingDirectory?: string;
  /** Variables that are secret whatever they are called. */
  redact?: string[];
  /** On the root: the variables that hold the keys of the configured engines, used here or not. */
  keyVariables?: string[];
  /** Where a top-level run works. Without it, that is `here`. */
  workspace?: "none" | BranchWorkspace;
  params: Record<string, Param>;
  budget: Budget;
  outputs?: Record<string, { from: Reference; schema?: Schema }>;
  /** Only the engines that this plan's own steps use. */
  engines: Record<string, Engine>;
  maxConcurrency: number;
  maxMapItems: number;
  steps: Step[];
}

/** A checkout and a branch of the run's own. */
export interface BranchWorkspace {
  branch?: Binding;
  /** Stands before the value of `branch`. */
  prefix?: string;
  startPoint?: string;
  setup?: Command;
  /** Ignored files to bring along, relative to the run's folder. */
  copy?: string[];
}

/** A JSON Schema. */
export type Schema = JsonObject | boolean;

/** `params.<name>`, `steps.<id>.output` or `item`, then any `.key` and `[index]` parts. */
export type Reference = string;

export type Binding = { value: Json } | { from: Reference };

export interface Param {
  /** Its `default` stays in here. */
  schema: Schema;
  required: boolean;
}

export interface Budget {
  maxUnits?: number;
  maxTokens?: number;
  maxCostUsd?: number;
}

export interface Schedule {
  /** Five fields, six with seconds first, or a nickname such as `@daily`. */
  cron: string;
  /** An IANA name. Without it, the machine's own. */
  timezone?: string;
  /** As written: the defaults are applied when a run starts. */
  inputs: JsonObject;
  enabled: boolean;
}

/** A task's `on`. Its references read one item of the list that `poll` prints. */
export interface Trigger {
  poll: string[];
  everyMs: number;
  key: Reference;
  with: Record<string, Binding>;
  concurrency?: number;
}

/** Variables that are read at dispatch, so that no plan or run holds their values. */
export interface EnvSource {
  /** The path of a dotenv file, or variables whose values name secrets. */
  from: string | Record<string, string>;
  /** The folders in which to look for `secrets/<name>`, in order. */
  bundles: string[];
  /** The variables that a later part of `env` sets, and that this must leave alone. */
  except: string[];
  /** The file is an added bundle's, so it may not set variables such as PATH. */
  isAdded?: boolean;
}

export type Step = UnitStep | MapStep | RouteStep | SleepStep | SignalStep | AskStep;

/** Without `among`, it holds for any value but false, null, 0, "" and []. Values are compared as text. */
export interface Condition {
  input: Reference;
  among?: Json[];
  isNegated?: true;
  /** A schema declares the input, so a result that leaves it out is valid, and it then counts as null. */
  isDeclared?: true;
}

interface StepBase {
  id: string;
  description?: string;
  /** `when`: the step is skipped unless this holds. */
  condition?: Condition;
  inputs: Reference[];
  /** As written. The step is skipped when this is not empty and all of them were skipped. */
  needs?: string[];
  /**
   * The earlier steps to wait for: its needs, those that it references, the routes that name it, and any route above
   * it that can choose `end`. Present exactly when `needs` is; otherwise the step waits for all above it.
   */
  after?: string[];
  /** Such a step stands outside the order: it runs when the others have stopped, and none waits for it. */
  if?: "failed" | "always";
}

/** The step's `output` schema is on the unit. */
export interface UnitStep extends StepBase {
  kind: "unit";
  /** Runs at every stop and at a cancel, if the step had started. */
  cleanup?: Command;
  unit: Unit;
  gate?: Gate;
  /** With `repeat`, the list of results must fit `output`; each round's result must fit the unit's. */
  repeat?: { until: Command | UntilField; max: number; output?: Schema };
}

/** The loop ends when this field of a round's result is true. */
export interface UntilField {
  output: string;
}

export interface MapStep extends StepBase {
  kind: "map";
  cleanup?: Command;
  over: Binding;
  concurrency: number;
  /** The keys of an item that hold its id, and the ids of the items that it waits for. */
  graph?: GraphKeys;
  /** The items go to the workers of this queue. */
  queue?: string;
  reducer: { kind: "collect" } | { kind: "vote"; key?: string };
  unit: Unit;
  /** For the reduced result. */
  output?: Schema;
  gate?: Gate;
}

export interface GraphKeys {
  id: string;
  needs?: string;
}

/** A target of `null` is `end`. */
export interface RouteStep extends StepBase {
  kind: "route";
  input: Reference;
  when: { match: string; step: string | null }[];
  default?: string | null;
}

export interface SleepStep extends StepBase {
  kind: "sleep";
  ms: number;
}

export interface SignalStep extends StepBase {
  kind: "signal";
  signal: string;
  timeoutMs?: number;
  /** For the payload. */
  output?: Schema;
}

/** A question to a person, whose answer is the output. */
export interface AskStep extends StepBase {
  kind: "ask";
  question: Binding;
  /** For the answer, which is otherwise text. */
  output?: Schema;
}

export interface Gate {
  maxLoops: number;
  each: boolean;
  run?: Command;
  judge?: { rubric: string; engine: EngineChoice; sandbox?: Sandbox };
  human?: { question?: string };
  /** Does the tries after the first, in place of the unit's own engine. */
  escalate?: EngineChoice;
}

export type Unit = CommandUnit | PromptUnit | ChildUnit;

interface UnitBase {
  retry: { max: number; on?: FailureReason[] };
  onError: "fail" | "continue";
  /** `isolation: worktree` */
  worktree?: { setup?: Command; copy?: string[]; land: boolean };
  output?: Schema;
  env: Record<string, Binding>;
  /** Laid over `env`, in order. */
  envSources?: EnvSource[];
}

export interface CommandUnit extends UnitBase {
  kind: "command";
  command: Command;
  /** `output: lines` */
  lines?: true;
}

/** What a sandbox may reach beyond its defaults. Paths are as written: `~` is HOME, and others start at the run's folder. */
export interface Sandbox {
  network?: string[] | "open" | "none";
  read?: string[];
  write?: string[];
  /** The caller's secret variables that it is given. */
  env?: string[];
}

/** What an agent may do. With neither `sandbox` nor `isUnrestricted`, its permissions are `listed`. */
export interface AgentRights {
  sandbox?: Sandbox;
  /** `permissions: full` */
  isUnrestricted?: true;
  /** `web`, or `mcp:<server>`. */
  tools?: string[];
  /** The other files of the attached skills. */
  skillFiles?: { folder: string; names: string[] }[];
  /** Null is "no limit". */
  idleTimeoutMs?: number | null;
}

export interface PromptUnit extends UnitBase, AgentRights {
  kind: "prompt";
  instructions: string;
  /** `instructions` begins with a command's text of this `length`, whose placeholders are filled at run time. */
  arguments?: { from: Reference; length: number; hint?: string };
  /** The earlier step in whose conversation it goes on. */
  conversation?: string;
  /** The full refs of the assets whose text ends `instructions`. */
  skills?: string[];
  /** With `engine: { from: item }`, the choice for each item of the literal list, by index. */
  engine: EngineChoice | EngineChoice[];
  allow: string[];
  /** `isolation: readonly` */
  readonly?: true;
  /** For a read-only agent, which loads nothing from the project: its instructions as they were when the run began. */
  guidance?: string;
  /** `on_denied: continue` */
  toleratesDenials?: true;
}

/** Its `env` is the base for every process in the child. */
export interface ChildUnit extends UnitBase {
  kind: "child";
  ref: string;
  plan: Plan;
  with: Record<string, Binding>;
  /** A group, or a task that uses a workflow: the child is given this run's params as they are, and `with` is empty. */
  passParams?: true;
  timeoutMs?: number;
}

export interface Command {
  /** A shell string is already wrapped in its shell. */
  argv: string[];
  /** A frozen `scripts/` file. It is written out, and its path is added to `argv`. */
  script?: { name: string; text: string };
  /** Relative to the run's folder. */
  cwd?: string;
  /** When present, only the basics and these variables come from the caller. */
  passEnv?: string[];
  /** Also set the `AKM_*` variables; `task` adds `AKM_TASK_INPUTS`. */
  akm?: "exec" | "task";
  sandbox?: Sandbox;
  timeoutMs?: number;
}

export interface EngineChoice {
  /** A key of the plan's `engines`. */
  name: string;
  model?: string;
  llm?: LlmSettings;
  timeoutMs?: number;
  prices?: Prices;
  /** For a model API whose `provider` names one. */
  dialect?: Dialect;
  /** Where the work goes, in order, while this engine is out of quota, refused or down. */
  fallbacks?: EngineChoice[];
}

export type Dialect = (typeof DIALECTS)[number];

/** In dollars for a million tokens. Input that is read from a cache or written to one costs `input` unless stated. */
export interface Prices {
  input: number;
  output: number;
  cacheRead?: number;
  cacheWrite?: number;
}

/** The model settings that a step or an engine gives under `llm`. */
export interface LlmSettings {
  /** The sampling temperature. */
  temperature?: number;
  /** The most tokens that one reply may have. */
  max_tokens?: number;
  /** How much the model should reason, in the provider's own terms, such as `low` or `high`. */
  reasoning_effort?: string;
  /** Turns the model's thinking on or off. */
  enable_thinking?: boolean;
  /** Whether the API can hold a reply to a JSON Schema itself. */
  supports_json_schema?: boolean;
  /** The size of the model's context window, in tokens. */
  context_length?: number;
  /** More fields for the body of each request. */
  extra_params?: JsonObject;
}

export type Engine = ModelEngine | AgentEngine | DriverEngine;

/** The agent that called Pawl. */
export interface DriverEngine {
  kind: "driver";
  concurrency?: undefined;
}

export interface ModelEngine {
  kind: "llm";
  provider: "openai" | "anthropic";
  /** The whole URL to post to. */
  endpoint: string;
  /** The name of the variable that holds the key. */
  apiKeyVariable?: string;
  concurrency?: number;
}

/** An engine that starts an agent's program, as it is frozen into a plan. */
export interface AgentEngine {
  /** Distinguishes an agent from a model API. */
  kind: "agent";
  /** The kind of agent that the program is. */
  platform: Platform;
  /** A plugin's file, and the SHA-256 of its text when the plan was frozen. */
  module?: { path: string; digest: string };
  /** The name or path of the program. */
  bin: string;
  /** More arguments for the program, from the configuration. */
  args: string[];
  /** The most units that may use this engine at once. */
  concurrency?: number;
}

/** The reason for which a unit failed. */
export type FailureReason = (typeof FAILURE_REASONS)[number];
