// A unit as a program writes it. The keys are those of a step in a Markdown file, spelt the same.
import type { Duration } from "../../base/duration.ts";
import type { Json, JsonObject } from "../../base/json.ts";
import type { StandardSchema } from "../../kernel/index.ts";

type Command = string | readonly string[];

/** A schema that can also state itself as a JSON Schema, as Zod's do. See https://standardschema.dev/json-schema. */
export interface OutputSchema<Output = unknown> {
  readonly "~standard": StandardSchema<unknown, Output>["~standard"] & {
    readonly jsonSchema: { readonly input: (options: { readonly target: "draft-2020-12" }) => Record<string, unknown> };
  };
}

/** What a unit with this `output` gives. Text that is empty is null. */
export type ResultOf<Output> = [Output] extends [undefined]
  ? string | null
  : Output extends "lines"
    ? string[]
    : Output extends OutputSchema<infer Result>
      ? Result
      : Json;

/** Where work runs, and what its sandbox may reach. */
interface Permissions {
  /** By default an agent runs in the sandbox, a command with your full rights, and a gate as its unit does. */
  permissions?: "sandbox" | "listed" | "full";
  /** More hosts, as `host` or `host:port`. */
  network?: readonly string[] | "open" | "none";
  /** Hidden paths that it may read. */
  read?: readonly string[];
  /** Paths outside its folder that it may write. */
  write?: readonly string[];
}

export interface Gate extends Permissions {
  /** Passes by exiting 0. */
  run?: Command;
  /** What a judge must find true of the result. */
  rubric?: string;
  /** Total tries. Default 1. */
  max_loops?: number;
  /** The judge's. */
  engine?: string;
  model?: string;
}

export interface UnitOptions extends Permissions {
  /** The step's identity in its run. A repeated name is numbered. */
  name: string;
  /** What the result depends on. A replay that gives another key for a recorded step is `REPLAY_DIVERGED`. */
  key?: unknown;
  /** Data, which travels beside the command or the prompt and never inside it. */
  params?: Readonly<Record<string, Json | undefined>>;
  /** Where the unit works, and where refs and `pawl.yaml` are looked up. Default: the current one. */
  folder?: string;
  gate?: Gate;
  /** Extra attempts, for the listed reasons or for all. */
  retry?: { max: number; on?: readonly string[] };
  timeout?: Duration;
  /** Variables, or a list of such mappings and `env/<name>` refs. */
  env?: Readonly<Record<string, Json>> | readonly (string | Readonly<Record<string, Json>>)[];
  budget?: { max_units?: number; max_tokens?: number; max_cost_usd?: number };
  isolation?: "none" | "worktree" | "readonly";
  setup?: Command;
  /** Ignored files to bring along to a worktree. */
  copy?: readonly string[];
  land?: boolean;
}

export interface CommandUnit<Output = undefined> extends UnitOptions {
  /** A shell string, which stops at its first failing command, or an argv list. */
  run: Command;
  shell?: "sh" | "bash" | "dash" | "zsh" | "pwsh";
  /** Relative to `folder`. */
  cwd?: string;
  /** With a schema, the command must print exactly one JSON value. */
  output?: Output;
}

export interface PromptUnit<Output = undefined> extends UnitOptions {
  /** The instructions, sent as written. */
  prompt: string;
  engine?: string;
  model?: string;
  /** Settings for a model API. */
  llm?: JsonObject;
  skills?: readonly string[];
  /** The only commands that an agent may run, in place of the sandbox. */
  allow?: readonly string[];
  /** More tools beside `allow`: `web`, or `mcp:<server>`. */
  tools?: readonly string[];
  /** Whether an agent that was refused a tool, and has no gate, waits for a person. Default `wait`. */
  on_denied?: "wait" | "continue";
  /** How long an agent may be silent before it is restarted. Default 30 minutes. */
  idle_timeout?: Duration;
  output?: Output;
}
