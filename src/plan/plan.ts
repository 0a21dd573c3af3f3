import type { Json, JsonObject } from "../base/json.ts";
import type { DIALECTS, Platform } from "./platforms.ts";
import type { FAILURE_REASONS } from "./reasons.ts";

/** Everything that decides what a run does. Defaults, aliases and other spellings are already resolved. */
export interface Plan {
  format: 1;
  name: string;
  description?: string;
  /** The plan is a task. It has exactly one step, and does not count toward the depth limit. */
  task?: true;
  /**
   * The plan is a group: steps written inside another step. They can also read that step's item and the steps above it.
   */
  group?: true;
  /** A task's schedules. None fires until the user enables them. */
  schedules?: Schedule[];
  trigger?: Trigger;
  /** The folder for a task's unit or child run, relative to the run's folder. */
  workingDirectory?: string;
  /** Variables that are secret whatever they are called. */
  redact?: string[];
  /** The variables that hold the keys of all configured engines, used or not. Only the root plan has this. */
  keyVariables?: string[];
  /** Where a top-level run works. The default is `here`. */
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
  /** Text to put before the value of `branch`. */
  prefix?: string;
  startPoint?: string;
  setup?: Command;
  /** Ignored files to copy into the checkout, relative to the run's folder. */
  copy?: string[];
}

/** A JSON Schema. */
export type Schema = JsonObject | boolean;

/** `params.<name>`, `steps.<id>.output` or `item`, then any `.key` and `[index]` parts. */
export type Reference = string;

export type Binding = { value: Json } | { from: Reference };

export interface Param {
  /** The schema includes the param's `default`. */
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
  /** An IANA name. The default is the machine's time zone. */
  timezone?: string;
  /** The inputs as written. Defaults are applied when a run starts. */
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
  /** The variables that a later part of `env` overrides, which this source must not set. */
  except: string[];
  /** The file belongs to an added bundle, so it may not set variables such as PATH. */
  isAdded?: boolean;
}

export type Step = UnitStep | MapStep | RouteStep | SleepStep | SignalStep | AskStep;

/**
 * A step's `when`. Without `among`, it holds for any value but false, null, 0, "" and []. Values are compared as text.
 */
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
  /** The step is skipped unless this holds. */
  condition?: Condition;
  inputs: Reference[];
  /**
   * The step's `needs`, as written. If the list is not empty and every step in it was skipped, this step is skipped
   * too.
   */
  needs?: string[];
  /**
   * The earlier steps to wait for: its needs, those that it references, the routes that name it, and any route above
   * it that can choose `end`. Present exactly when `needs` is; otherwise the step waits for all above it.
   */
  after?: string[];
  /** A step with `if` runs after the others have stopped, and no step waits for it. */
  if?: "failed" | "always";
}

/** The step's `output` schema is on the unit. */
export interface UnitStep extends StepBase {
  kind: "unit";
  /** This command runs whenever the run stops or is canceled, if the step had started. */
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
  /** The schema of the reduced result. */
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
  /** The schema of the signal's payload. */
  output?: Schema;
}

/** A question to a person, whose answer is the output. */
export interface AskStep extends StepBase {
  kind: "ask";
  question: Binding;
  /** The schema of the answer. Without it, the answer is text. */
  output?: Schema;
}

export interface Gate {
  maxLoops: number;
  each: boolean;
  run?: Command;
  judge?: { rubric: string; engine: EngineChoice; sandbox?: Sandbox };
  human?: { question?: string };
  /** This engine replaces the unit's own for every try after the first. */
  escalate?: EngineChoice;
}

export type Unit = CommandUnit | PromptUnit | ChildUnit;

interface UnitBase {
  retry: { max: number; on?: FailureReason[] };
  onError: "fail" | "continue";
  /** This is set by `isolation: worktree` */
  worktree?: { setup?: Command; copy?: string[]; land: boolean };
  output?: Schema;
  env: Record<string, Binding>;
  /** These sources override `env`, in order. */
  envSources?: EnvSource[];
}

export interface CommandUnit extends UnitBase {
  kind: "command";
  command: Command;
  /** This is set by `output: lines` */
  lines?: true;
}

/** What a sandbox may reach beyond its defaults. Paths are as written: `~` is HOME, and others start at the run's folder. */
export interface Sandbox {
  network?: string[] | "open" | "none";
  read?: string[];
  write?: string[];
  /** The caller's secret variables that are passed into the sandbox. */
  env?: string[];
}

/** What an agent may do. With neither `sandbox` nor `isUnrestricted`, its permissions are `listed`. */
export interface AgentRights {
  sandbox?: Sandbox;
  /** This is set by `permissions: full` */
  isUnrestricted?: true;
  /** Each tool is `web` or `mcp:<server>`. */
  tools?: string[];
  /** The other files of the attached skills. */
  skillFiles?: { folder: string; names: string[] }[];
  /** Null means no limit. */
  idleTimeoutMs?: number | null;
}

export interface PromptUnit extends UnitBase, AgentRights {
  kind: "prompt";
  instructions: string;
  /** `instructions` begins with a command's text of this `length`, whose placeholders are filled at run time. */
  arguments?: { from: Reference; length: number; hint?: string };
  /** The earlier step whose conversation this prompt continues. */
  conversation?: string;
  /** The full refs of the assets whose text is appended to `instructions`. */
  skills?: string[];
  /** With `engine: { from: item }`, the choice for each item of the literal list, by index. */
  engine: EngineChoice | EngineChoice[];
  allow: string[];
  /** This is set by `isolation: readonly` */
  readonly?: true;
  /**
   * The project's instructions as they were when the run began. A read-only agent needs them here, because it loads
   * nothing from the project.
   */
  guidance?: string;
  /** This is set by `on_denied: continue` */
  toleratesDenials?: true;
}

/** A child run. Every process in the child inherits this unit's `env`. */
export interface ChildUnit extends UnitBase {
  kind: "child";
  ref: string;
  plan: Plan;
  with: Record<string, Binding>;
  /**
   * The child gets this run's params unchanged, and `with` is empty. This is for a group, and for a task that uses a
   * workflow.
   */
  passParams?: true;
  timeoutMs?: number;
}

export interface Command {
  /** A shell string is already wrapped in its shell. */
  argv: string[];
  /** A frozen `scripts/` file. It is written out, and its path is added to `argv`. */
  script?: { name: string; text: string };
  /** The command's folder, relative to the run's. */
  cwd?: string;
  /** If this is set, the command inherits only the basic variables and these from the caller. */
  passEnv?: string[];
  /** If this is set, the command also gets the `AKM_*` variables. `task` adds `AKM_TASK_INPUTS`. */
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
  /** This is set if a model API's `provider` is one of `DIALECTS`. */
  dialect?: Dialect;
  /** The engines to try, in order, while this one is out of quota, refused or down. */
  fallbacks?: EngineChoice[];
}

export type Dialect = (typeof DIALECTS)[number];

/**
 * A model's prices, in dollars per million tokens. Cache reads and writes cost the same as `input` unless they are set.
 */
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
