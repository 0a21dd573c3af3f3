import type { AgentEngine, FailureReason, LlmSettings } from "../../../plan/plan.ts";
import type { Outcome } from "../../types.ts";
import type { Role } from "../conversation.ts";
import type { Fields } from "../loose.ts";

export interface AgentTask {
  engine: AgentEngine;
  role: Role;
  model: string | undefined;
  settings: LlmSettings;
  prompt: string;
  /** The conversation to continue. */
  session: string | undefined;
  env: Record<string, string>;
}

export interface Launch {
  argv: string[];
  env: Record<string, string>;
  stdin: string;
}

export type AgentEvent =
  | { type: "session"; id: string }
  /** A model call, as far as it is known. The same id may come again. */
  | { type: "call"; id: string; tokens: number }
  | { type: "said"; text: string }
  /** What it last said was cut off, and what it says next goes on from there. */
  | { type: "cut" }
  /** An answer given through a tool for structured output. */
  | { type: "answered"; value: unknown }
  | { type: "tool"; text: string }
  | { type: "tool_error"; text: string }
  | { type: "denied"; text: string }
  | { type: "retry"; text: string }
  /** What the failure will be, if the agent ends in one. */
  | { type: "fault"; reason: FailureReason }
  /** The CLI's own count for a turn, which takes in every call since the last count. */
  | { type: "usage"; tokens: number }
  | { type: "finished"; text: string }
  | { type: "failed"; text: string };

/** One agent CLI: arguments out, events in. */
export interface Adapter {
  title: string;
  /** Whether it can use this `llm` setting. It is given no others. */
  uses(setting: string, value: unknown): boolean;
  launch(task: AgentTask): Outcome<Launch>;
  /** What one line of its stdout means. */
  events(line: Fields): AgentEvent[];
}
