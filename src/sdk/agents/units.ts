// These types describe a unit as a program writes it. The keys are spelt as they are in a step of a Markdown file.
import type { Duration } from "../../base/duration.ts";
import type { Json, JsonObject } from "../../base/json.ts";
import type { StandardSchema } from "../../kernel/index.ts";

/** A command, as a shell string or as a list of arguments. */
type Command = string | readonly string[];

/** A schema that can convert itself to a JSON Schema, as Zod's can. See https://standardschema.dev/json-schema. */
export interface OutputSchema<Output = unknown> {
  /** The validator and the JSON Schema converter that the standard defines. */
  readonly "~standard": StandardSchema<unknown, Output>["~standard"] & {
    readonly jsonSchema: { readonly input: (options: { readonly target: "draft-2020-12" }) => Record<string, unknown> };
  };
}

/**
 * The type of the result of a unit with this `output`. Without an `output` it is text, or null if the text is empty.
 */
export type ResultOf<Output> = [Output] extends [undefined]
  ? string | null
  : Output extends "lines"
    ? string[]
    : Output extends OutputSchema<infer Result>
      ? Result
      : Json;

/** The options that decide whether work runs in the sandbox, and what it may reach from there. */
interface Permissions {
  /**
   * Chooses between the sandbox, only the listed commands, and your full rights. By default an agent runs in the
   * sandbox, a command with your full rights, and a gate as its unit does.
   */
  permissions?: "sandbox" | "listed" | "full";
  /**
   * More hosts that the sandbox may reach, as `host` or `host:port`. `open` allows every host, and `none` only the
   * engine's.
   */
  network?: readonly string[] | "open" | "none";
  /** Paths that the work may read although the sandbox would hide them. */
  read?: readonly string[];
  /** Paths outside its folder that the work may write. */
  write?: readonly string[];
}

/**
 * A check of a unit's result. If it rejects the result, the unit tries again with the feedback, up to `max_loops`
 * tries.
 *
 * @example
 * await prompt(step, { name: "fix", prompt: "Fix the failing test.", gate: { run: "npm test", max_loops: 3 } });
 */
export interface Gate extends Permissions {
  /** A command that accepts the result by exiting 0. */
  run?: Command;
  /** The criteria that a judge must find true of the result. */
  rubric?: string;
  /** How many tries the unit gets in all. The default is 1. */
  max_loops?: number;
  /** The engine that the judge runs on. */
  engine?: string;
  /** The model that the judge uses. */
  model?: string;
}

/** The options that `command` and `prompt` share. */
export interface UnitOptions extends Permissions {
  /** The name that identifies the step in its run. A repeated name gets a number appended. */
  name: string;
  /**
   * The inputs that the result depends on. If a replay gives a recorded step another key, the run fails with
   * `REPLAY_DIVERGED`.
   */
  key?: unknown;
  /** Data for the unit. It is passed beside the command or the prompt, and is never substituted into it. */
  params?: Readonly<Record<string, Json | undefined>>;
  /**
   * The folder in which the unit works, and from which refs and `pawl.yaml` are looked up. The default is the current
   * folder.
   */
  folder?: string;
  /** A check that the result must pass. */
  gate?: Gate;
  /** Allows up to `max` more attempts after a failure. `on` limits them to the listed reasons. */
  retry?: { max: number; on?: readonly string[] };
  /** The time limit for each attempt. */
  timeout?: Duration;
  /** The unit's environment variables, as a mapping, or as a list of mappings and `env/<name>` refs. */
  env?: Readonly<Record<string, Json>> | readonly (string | Readonly<Record<string, Json>>)[];
  /** Limits on what the unit may spend, including its retries and its gate. */
  budget?: { max_units?: number; max_tokens?: number; max_cost_usd?: number };
  /** With `worktree`, the unit works in a git worktree of its own. With `readonly`, an agent may not change files. */
  isolation?: "none" | "worktree" | "readonly";
  /** A command that prepares a new worktree, such as `npm ci`. */
  setup?: Command;
  /** Files that git ignores, and that are to be copied into the worktree. */
  copy?: readonly string[];
  /** Whether the accepted work in the worktree is merged into `folder`. */
  land?: boolean;
}

/** The options of `command`. */
export interface CommandUnit<Output = undefined> extends UnitOptions {
  /** The command to run. It is a shell string, which stops at its first failing command, or a list of arguments. */
  run: Command;
  /** The shell that runs a string. The default is `sh`. */
  shell?: "sh" | "bash" | "dash" | "zsh" | "pwsh";
  /** The command's working directory, relative to `folder`. */
  cwd?: string;
  /**
   * Decides how stdout becomes the result. `lines` gives a list. With a schema, the command must print exactly one JSON
   * value.
   */
  output?: Output;
}

/** The options of `prompt`. */
export interface PromptUnit<Output = undefined> extends UnitOptions {
  /** The instructions, which are sent as written. */
  prompt: string;
  /** The agent or model API that answers. The default comes from the configuration. */
  engine?: string;
  /** The model to use, in place of the engine's own default. */
  model?: string;
  /** Settings for a model API, such as `temperature`. */
  llm?: JsonObject;
  /** The refs of the skills that the agent is given. */
  skills?: readonly string[];
  /** The only commands that the agent may run. This list takes the place of the sandbox. */
  allow?: readonly string[];
  /** More tools that the agent may use beside the commands in `allow`: `web`, or `mcp:<server>`. */
  tools?: readonly string[];
  /** Decides whether an agent that was refused a tool, and has no gate, waits for a person. The default is `wait`. */
  on_denied?: "wait" | "continue";
  /** How long an agent may be silent before it is restarted. The default is 30 minutes. */
  idle_timeout?: Duration;
  /** The schema that the answer must fit. Without one, the result is the answer's text. */
  output?: Output;
}
