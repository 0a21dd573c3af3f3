import type { Json, JsonObject } from "../base/json.ts";
import type { AgentRights, Command, Engine, EngineChoice, EnvSource, FailureReason, Schema } from "../plan/plan.ts";
import type { Secrets } from "../plan/secrets.ts";

/**
 * The data that a unit is given. The items of a map share one such object, so a file or a section of a prompt that is
 * made from it can be cached by the object's identity.
 */
export interface UnitContext {
  params: JsonObject;
  /** Keyed by reference. */
  inputs: JsonObject;
  /** Why the last try was rejected; null on the first. */
  feedback: string | null;
  /** For a gate: the result under check. */
  output?: Json;
  /** For a gate: the tools that the agent was refused. */
  denied?: string[];
  /** For an `if` step: why the run stopped, or null. */
  error?: Json;
  /** What a person said with `approve -m` or `resume -m`. */
  remark?: string;
}

export interface UnitRequest {
  runId: string;
  stepId: string;
  /** Unique in the run and stable across retries and crashes: `build`, `review[3]`, `review[3]@2/check`. */
  name: string;
  /** Counts from 1. A second request with the same run, name and attempt adopts the first one's process. */
  attempt: number;
  /** The run's folder. */
  cwd: string;
  /** The user's folder in which the root run was started. For a run on a branch, it is outside the workspace. */
  startedIn?: string;
  /** The folder that the whole tree of runs shares, and to which any unit may write. It exists. */
  artifacts?: string;
  item?: { value: Json; index: number };
  context: UnitContext;
  /** Whether the context has inputs that no other unit has, as that of a graph's item does. */
  hasOwnInputs?: boolean;
  env: Record<string, string>;
  /** Variables to read now and lay over `env`. */
  envSources?: EnvSource[];
  /** What no output may show, beside the variables with credential-like names. */
  secrets?: Secrets;
  /**
   * The name of a unit in the same run, whose latest conversation the agent continues. The unit's own name means its
   * previous attempt. If there is no such conversation, the agent starts a new one.
   */
  continues?: string;
}

/** A prompt that has been answered, and in whose conversation a later one can go on. */
export interface AnsweredPrompt extends Pick<PromptRequest, "runId" | "name" | "instructions" | "context" | "item"> {
  result: Json;
  /** The prompt whose conversation this one continued. */
  earlier?: AnsweredPrompt;
}

export interface CommandRequest extends UnitRequest {
  command: Command;
  output?: Schema;
  lines?: boolean;
}

/** An engine, with the model and the settings that one unit uses on it. */
export interface Assignment {
  engine: Exclude<Engine, { kind: "driver" }>;
  choice: EngineChoice;
}

export interface Assigned extends Assignment {
  /** The plan's first choice, where the work may also go to another engine. */
  planned?: Assignment;
}

export interface EngineRequest extends UnitRequest, Assigned, AgentRights {
  /** What the unit was asked to do. For a judge of a command, that command. */
  instructions: string;
  /** The earlier prompt that the step's `conversation` names. `continues` takes precedence. */
  earlier?: AnsweredPrompt;
  /** For a unit that a person can reach with `tell` and `attach`: its name from the root run down, and its item in words. */
  address?: { name: string; item?: string };
}

/** Where a unit stands in its step. */
export interface Situation {
  /** What will check its result. */
  checks?: { command?: string; rubric?: string; until?: string; isByPerson?: true };
  /** Which check produced `context.feedback`. */
  rejectedBy?: "schema" | "command" | "judge" | "person";
  /** In a loop: the last round's result, and what `until` printed after it. */
  round?: { number: number; max: number; last?: Json; printed?: string };
}

/** A question that an agent asked, or tools that it was refused, with what a person said. */
export type Exchange = { question: string; answer: Json } | { denied: string[]; allowed?: string[]; remark?: string };

export interface PromptRequest extends EngineRequest, Situation {
  output?: Schema;
  allow: string[];
  /** An agent gets a judge's permissions. */
  readonly?: true;
  /** The project's instructions, for an agent that does not load them itself. */
  guidance?: string;
  /** The agent's questions and refusals so far, each with the person's reply. */
  exchanges?: Exchange[];
}

export interface JudgeRequest extends EngineRequest {
  rubric: string;
  /** The gate's command, which the work has just passed. */
  passed?: string;
  /** What has changed since before the first try. Null where git does not track the folder. */
  diff: string | null;
}

export interface Verdict {
  passed: boolean;
  /** Why the check failed, for the next try and for people. */
  feedback?: string;
  /** A shell could not find or start one of the check's programs. */
  notRun?: true;
}

/** Describes why an attempt of a unit failed. */
export interface UnitFailure {
  /** The kind of failure, which `retry.on` can name. */
  reason: FailureReason;
  /** What went wrong, for a person to read. */
  message: string;
  /** The last lines that the unit printed. */
  tail?: string;
  /** A wait that the server asked for, or the time until a spent quota is reset. */
  retryAfterMs?: number;
  /** An agent's model answered before it became unavailable, so this outage is a new one. */
  hasProgressed?: true;
  /** The question that a person must answer before the agent can continue. */
  question?: string;
}

/** Tokens by kind, with each token counted once, and the cost that the agent reported. */
export type Usage = Record<"input" | "cacheRead" | "cacheWrite" | "output", number> & { costUsd?: number | undefined };

/** What one attempt used, over all of its processes and failed calls. What is absent is unknown, which is not 0. */
export interface Spend {
  /** Input, cached input and output. */
  tokens?: number;
  costUsd?: number;
  /** How many calls ended before their usage was told. What they used is in neither figure, or only in part. */
  cutShort?: number;
  /** What those calls have probably used beyond these figures, going by their length. */
  estimate?: { tokens: number; costUsd?: number };
  /** A call was answered to its end, and its usage was never told. */
  isUncounted?: true;
}

export type Outcome<T> = (
  | {
      ok: true;
      value: T;
      /** A secret in the value was replaced. */
      isRedacted?: true;
    }
  | ({ ok: false } & UnitFailure)
) &
  Spend & {
    /**
     * The engine that did the work, if another engine than the requested one had started the attempt before a crash.
     */
    engine?: string;
    /** The tools that an agent was refused. */
    denied?: string[];
  };

/** The start that many prompts have in common, redacted. */
export interface SharedText {
  text: string;
  digest: string;
}

export type UnitEvent =
  /** What is being sent to a model or an agent: `shared`, and then `text`. */
  | { type: "prompt"; text: string; shared?: SharedText }
  /** What an agent is doing now, in one short line. */
  | { type: "activity"; text: string }
  /** Something that the user should know: a denied tool, an adopted process, an attempt that was possibly done. */
  | { type: "notice"; text: string }
  /** The tools that the agent refused, and the hosts that the sandbox refused. */
  | { type: "denied"; tools?: string[]; hosts?: string[] }
  /** The unit adopted the result of a process that an interrupted execution had started. */
  | { type: "adopted"; exitedAt: number }
  /** A piece of the unit's output, to be stored for readers on other machines. */
  | { type: "output"; stream: "stdout" | "stderr"; text: string }
  /** The attempt's total so far. An attempt that is adopted or continued tells its earlier part again. */
  | ({ type: "usage"; tokens: number } & Spend);

export interface UnitControl {
  /** On abort the unit ends all of its processes, and then rejects with the signal's reason. */
  signal: AbortSignal;
  emit(event: UnitEvent): void;
  /** Called after each reply with the attempt's tokens so far, by kind. */
  counted?(usage: Usage): void;
  /** For how many more milliseconds no other machine can take the run. It rises as the lease is renewed. */
  leaseLeft?(): number;
  /** Returns the unit's share of the dollars that the budgets have left, or Infinity if no budget limits cost. */
  costLeft?(): number;
}

/**
 * Runs units. A unit's failure is returned as an outcome. The promise rejects only on an abort or a fault of the
 * machine.
 */
export interface Units {
  command(request: CommandRequest, control: UnitControl): Promise<Outcome<Json>>;
  prompt(request: PromptRequest, control: UnitControl): Promise<Outcome<Json>>;
  /** A gate's or a loop's command. Exit 0 passes, any other exit rejects with what it printed. */
  check(request: CommandRequest, control: UnitControl): Promise<Outcome<Verdict>>;
  /** Asks once. An answer that is not a verdict is a failure. */
  judge(request: JudgeRequest, control: UnitControl): Promise<Outcome<Verdict>>;
  /** Returns a key that is equal for work on the same account and model, which shares a rate limit. */
  accountOf?(assignment: Assignment, request: Pick<UnitRequest, "env" | "envSources">): string;
  /** The tools that a unit's agent was refused in its last attempt on this machine. */
  deniedOf?(unit: Pick<UnitRequest, "runId" | "name">): string[];
  /** Whether an earlier process has begun this attempt, so that asking for it costs nothing more. */
  isAdoptable?(key: Pick<UnitRequest, "runId" | "name" | "attempt">): boolean;
}
