import type { AgentEngine, FailureReason, LlmSettings } from "../../plan/plan.ts";
import type { Needs } from "../../sandbox/needs.ts";
import type { Pieces } from "../../secrets/pieces.ts";
import type { Failed, Role } from "../conversation.ts";
import type { Fields } from "../lenient-json.ts";
import type { Usage } from "../usage.ts";

/** All that an engine needs in order to send one message to its agent. */
export interface AgentTask {
  /** The engine's entry in the configuration, with its program and arguments. */
  engine: AgentEngine;
  /** Whether this is a unit or a judge. Each entry of a unit's `allow` is the literal start of a command. */
  role: Role;
  /** With `sandbox` or `full`, the agent must turn off its own permission prompts and its own sandbox. */
  permissions: "sandbox" | "listed" | "full";
  /** For `listed`: more tools to allow, as `web` or `mcp:<server>`. */
  tools: string[];
  /** For `listed`: the folders outside the agent's own that it may read, and those that it may also write. */
  folders: { read: string[]; write: string[] };
  /** The model to use, or undefined for the agent's own default. */
  model: string | undefined;
  /** The `llm` settings that this engine supports. */
  settings: LlmSettings;
  /** The message to send. */
  prompt: string;
  /** The conversation to continue. */
  session: string | undefined;
  /** The folder in which the agent works. */
  cwd: string;
  /** The environment variables that the agent should get. */
  env: Record<string, string>;
  /** The path of the bundled client for the Agent Client Protocol. */
  bridge: string;
  /** Pawl's state folder. */
  state: string;
  /** The cost at which the agent should stop itself, if it has such an option. */
  maxCostUsd: number | undefined;
  /** Writes the text to a file that the agent can read, and returns the file's path. */
  keep(name: string, text: string): string;
}

/** The process that Pawl starts for one message, as `launch` returns it. */
export interface Launch {
  /** The program, followed by its arguments. */
  argv: string[];
  /** The environment variables of the process. Start from `task.env`. */
  env: Record<string, string>;
  /** The text that is written to the process's stdin, which is usually the prompt. */
  stdin: string;
  /** Set this if the agent streams text in pieces, so that a secret that is split between lines is still redacted. */
  pieces?: Pieces;
  /** Folders that `launch` created next to the files from `keep`. The sandbox makes them readable. */
  folders?: string[];
}

/**
 * What a line of an agent's output means. An engine translates each line into any number of these.
 *
 * @example
 * if (line.event === "end") return [{ type: "finished", text: String(line.answer) }];
 */
export type AgentEvent =
  /** Gives the conversation's id. A `fleeting` conversation cannot be continued. */
  | { type: "session"; id: string; fleeting?: boolean }
  /** The model starts a new reply, so its earlier text is not part of the answer. */
  | { type: "reply" }
  /** Adds text to the current reply. */
  | { type: "said"; text: string }
  /** The reply was cut off, and the text that comes next continues it. */
  | { type: "cut" }
  /** A model call ended. If the last call ended `early`, the unit fails even when the agent reports success. */
  | { type: "stopped"; early?: { reason: FailureReason; text: string } | undefined }
  /** The model answered through a tool for structured output. */
  | { type: "answered"; value: unknown }
  | { type: "tool"; text: string }
  | { type: "tool_error"; text: string }
  /**
   * A tool was refused. An `isToolSpecific` refusal counts only under `listed`, since elsewhere a command can do the
   * same.
   */
  | { type: "denied"; text: string; isToolSpecific?: true }
  /** A model call failed, and the CLI will repeat it. Pawl limits only the retries that have a `reason`. */
  | { type: "retry"; text: string; reason?: FailureReason | undefined }
  /** The CLI collided with another copy of itself, so starting it again may succeed. */
  | { type: "collision" }
  /** The agent stopped because it reached `maxCostUsd`. */
  | { type: "spent" }
  /** Sets the failure's reason, in case the agent goes on to fail. */
  | { type: "fault"; reason: FailureReason }
  /** Says when a rate limit ends, as a time or as a wait from now. */
  | { type: "reset"; at?: number; waitMs?: number | undefined }
  /** Gives one model call's usage so far. A later event with the same id replaces it. */
  | { type: "call"; id: string; usage: Usage }
  /** Gives the CLI's own total for all calls since the last `count`. */
  | { type: "count"; usage: Usage }
  /** `total` gives the usage of the whole conversation, and `bill` its cost. Both include earlier processes. */
  | { type: "total"; usage: Usage }
  | { type: "bill"; costUsd: number }
  /** The agent finished. Without `text`, its answer is the text of its last reply. Logs show only what was `said`. */
  | { type: "finished"; text?: string }
  | { type: "failed"; text: string };

/** A CLI's own log of a conversation, as lines of JSON. Some CLIs report usage only there until they finish. */
export interface SessionLog {
  /** Returns the path of the conversation's log, or undefined if there is none. */
  find(session: string, env: Record<string, string>): string | undefined;
  /** Reads usage from one line of the log. It replaces earlier usage with the same id. */
  part(line: Fields): { id: string; usage: Usage } | undefined;
}

/**
 * An engine describes how an agent's program is started, and what its output means. Pawl does the rest, which is the
 * sandbox, adoption after a crash, timeouts, retries and budgets. A crash replays the output, so no method may remember
 * an earlier call. `pawl/engines` exports this type as `Engine`.
 *
 * @example
 * export default {
 *   title: "Scribe",
 *   needs: () => ({ hosts: ["api.scribe.example"], variables: /^SCRIBE_/ }),
 *   launch: ({ engine, prompt, env }) => ({ argv: [engine.bin, ...engine.args], env, stdin: prompt }),
 *   events: (line) => (line.event === "end" ? [{ type: "finished", text: String(line.answer) }] : []),
 * } satisfies Engine;
 */
export interface Adapter {
  /** The agent's name in messages. */
  title: string;
  /** How a person signs in, and the variables that may hold a key instead. */
  signIn?: { how: string; variables: string[] };
  /**
   * Returns the cloud whose credentials the agent uses in place of a log-in, if its environment or its error names one.
   */
  cloud?(env: Record<string, string>, error: string): { name: string; how: string } | undefined;
  /** Returns whether the agent supports this `llm` setting. `launch` is given only the supported ones. */
  uses?(setting: string, value: unknown): boolean;
  /** Returns what the agent needs in the sandbox. Without this method it gets no host, key or folder of its own. */
  needs?(task: AgentTask): Needs;
  /**
   * Set this if `launch` enforces the permissions `listed`: a unit runs only the commands in `role.allow`, and a judge or
   * a read-only unit only reads. Without it, Pawl starts the agent only in the sandbox or with `permissions: full`.
   */
  enforcesListed?: true;
  /** Returns the reason why the agent cannot do this task, if there is one. The unit then fails without starting it. */
  refusal?(task: AgentTask): string | undefined;
  /** Returns the process to start for one message. */
  launch(task: AgentTask): Launch;
  /** The arguments that open a conversation in its own interface, for `pawl attach`. */
  interactive?(session: string): string[];
  /** Returns whether a line is one of this CLI's events, so that `pawl logs` can format it. */
  owns?(line: Fields): boolean;
  /** Translates a line of stdout that is a JSON object. */
  events(line: Fields): AgentEvent[];
  /** Translates any other line of stdout. */
  text?(line: string): AgentEvent[];
  /** Translates a line of stderr. */
  stderr?(line: string): AgentEvent[];
  /** Classifies an exit code. It is used when no event gave a reason. */
  reasonForExit?(code: number): FailureReason | undefined;
  /** The failure to report when the agent exits 0 without having called its model. */
  silence?: Failed;
  /** How many times in a row the CLI may retry a failing server. Choose what its backoff fits into about 15 seconds. */
  retries?: number;
  /** The signal that stops the agent and leaves its conversation saved. The default is SIGINT. */
  stopSignal?: NodeJS.Signals;
  /** Tells Pawl how to read usage from the agent's own log, if its output reports that only at the end. */
  sessionLog?: SessionLog;
}

export function failure(text: string, reason: FailureReason | undefined): AgentEvent[] {
  const failed: AgentEvent = { type: "failed", text };
  return reason ? [{ type: "fault", reason }, failed] : [failed];
}
