import type { AgentEngine, FailureReason, LlmSettings } from "../../plan/plan.ts";
import type { Needs } from "../../sandbox/needs.ts";
import type { Pieces } from "../../secrets/pieces.ts";
import type { Failed, Role } from "../conversation.ts";
import type { Fields } from "../lenient-json.ts";
import type { Usage } from "../usage.ts";

export interface AgentTask {
  engine: AgentEngine;
  /** Each entry of its `allow` is the literal start of a command. */
  role: Role;
  /** Under any but `listed`, it must turn off its own prompts and its own sandbox. */
  permissions: "sandbox" | "listed" | "full";
  /** For `listed`: more tools to allow, as `web` or `mcp:<server>`. */
  tools: string[];
  /** For `listed`: the folders beside its own that it may read, and those that it may write too. */
  folders: { read: string[]; write: string[] };
  model: string | undefined;
  settings: LlmSettings;
  prompt: string;
  /** The conversation to continue. */
  session: string | undefined;
  cwd: string;
  env: Record<string, string>;
  /** The path of the bundled client for the Agent Client Protocol. */
  bridge: string;
  /** Pawl's state folder. */
  state: string;
  /** The dollars after which it is to stop, if it can. */
  maxCostUsd: number | undefined;
  /** The path of a file that holds this text. */
  keep(name: string, text: string): string;
}

export interface Launch {
  argv: string[];
  env: Record<string, string>;
  stdin: string;
  pieces?: Pieces;
  /** Folders that it made beside the files from `keep`, and that the sandbox must show. */
  folders?: string[];
}

export type AgentEvent =
  /** A fleeting one cannot be continued. */
  | { type: "session"; id: string; fleeting?: boolean }
  /** A new reply of the model begins, so what it said before is no part of its answer. */
  | { type: "reply" }
  /** It goes on from what was last said in this reply. */
  | { type: "said"; text: string }
  /** What it last said was cut off, and what it says next goes on from there. */
  | { type: "cut" }
  /** A call of the model has ended. If the last one ended `early`, the agent fails although it says that it finished. */
  | { type: "stopped"; early?: { reason: FailureReason; text: string } | undefined }
  /** An answer given through a tool for structured output. */
  | { type: "answered"; value: unknown }
  | { type: "tool"; text: string }
  | { type: "tool_error"; text: string }
  /** With `isToolSpecific` a command could still do the same, so it counts only where commands are listed. */
  | { type: "denied"; text: string; isToolSpecific?: true }
  /** A model call failed, and the CLI will make it again. Without a reason, that is left to the CLI. */
  | { type: "retry"; text: string; reason?: FailureReason | undefined }
  /** Another copy of the CLI was in its way, so a new start may well succeed. */
  | { type: "collision" }
  /** It has stopped because its maxCostUsd is spent. */
  | { type: "spent" }
  /** What the failure will be, if the agent ends in one. */
  | { type: "fault"; reason: FailureReason }
  /** When a limit ends: as a time, or as a wait from now. */
  | { type: "reset"; at?: number; waitMs?: number | undefined }
  /** A model call, as far as it is known. The same id may come again. */
  | { type: "call"; id: string; usage: Usage }
  /** The CLI's own count for a turn, which takes in every call since the last count. */
  | { type: "count"; usage: Usage }
  /** The whole conversation's usage, or only its cost, earlier processes included. */
  | { type: "total"; usage: Usage }
  | { type: "bill"; costUsd: number }
  /** Without a text, the answer is what it said in its last reply. */
  | { type: "finished"; text?: string }
  | { type: "failed"; text: string };

/** A CLI's own record of a conversation, as lines of JSON. Some tell their usage only there until they succeed. */
export interface SessionLog {
  find(session: string, env: Record<string, string>): string | undefined;
  /** A part of the conversation's usage. It replaces an earlier part with the same id. */
  part(line: Fields): { id: string; usage: Usage } | undefined;
}

/**
 * An agent: how its program is started, and what its output means. Pawl does the rest, which is the sandbox, adoption
 * after a crash, timeouts, retries and budgets. A crash replays the output, so no method may remember an earlier call.
 */
export interface Adapter {
  /** Its name in messages. */
  title: string;
  /** How a person signs in, and the variables that may hold a key instead. */
  signIn?: { how: string; variables: string[] };
  /** The cloud whose credentials it uses in place of those, if its environment or its error names one. */
  cloud?(env: Record<string, string>, error: string): { name: string; how: string } | undefined;
  /** Whether it can use this `llm` setting. It is given no others. */
  uses?(setting: string, value: unknown): boolean;
  /** What it needs in the sandbox. Without this it has no host, key or folder of its own. */
  needs?(task: AgentTask): Needs;
  /**
   * Set this if `launch` enforces the permissions `listed`: a unit runs only the commands in `role.allow`, and a judge or
   * a read-only unit only reads. Without it, Pawl starts the agent only in the sandbox or with `permissions: full`.
   */
  enforcesListed?: true;
  /** Why it cannot start. */
  refusal?(task: AgentTask): string | undefined;
  /** The process for one message. */
  launch(task: AgentTask): Launch;
  /** The arguments that open a conversation in its own interface, for `pawl attach`. */
  interactive?(session: string): string[];
  /** Whether a line has the form of this CLI's events. */
  owns?(line: Fields): boolean;
  /** What one line of its stdout means, if that is a JSON object. */
  events(line: Fields): AgentEvent[];
  /** What any other line of its stdout means. */
  text?(line: string): AgentEvent[];
  /** What one line of its stderr means. */
  stderr?(line: string): AgentEvent[];
  /** What an exit code means, where no event gave a reason. */
  reasonForExit?(code: number): FailureReason | undefined;
  /** What it means when it exits 0 with no word from the model. */
  silence?: Failed;
  /** How often in a row it may call a failing server again: what its backoff fits into some fifteen seconds. */
  retries?: number;
  /** What ends it between two model calls with its conversation saved. SIGINT, unless stated. */
  stopSignal?: NodeJS.Signals;
  sessionLog?: SessionLog;
}

export function failure(text: string, reason: FailureReason | undefined): AgentEvent[] {
  const failed: AgentEvent = { type: "failed", text };
  return reason ? [{ type: "fault", reason }, failed] : [failed];
}
