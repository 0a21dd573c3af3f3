// This is the entry point of `pawl/engines`, which has the types that a plugin engine is written against.
export type { Adapter as Engine, AgentEvent, AgentTask, Launch } from "../engines/agent/adapter.ts";
export type { Needs } from "../sandbox/needs.ts";
