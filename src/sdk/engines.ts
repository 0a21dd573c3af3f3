// What `import … from "pawl/engines"` gives: all that a plugin engine is written against.
export type { Adapter as Engine, AgentEvent, AgentTask, Launch } from "../engines/agent/adapter.ts";
export type { Needs } from "../sandbox/needs.ts";
