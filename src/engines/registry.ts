// Opens a conversation with a model API, a built-in agent or a plugin's agent.
import type { AgentEngine } from "../plan/plan.ts";
import type { Platform } from "../plan/platforms.ts";
import type { Host } from "../process/host.ts";
import type { EngineRequest, UnitControl } from "../process/unit.ts";
import { acp } from "./agent/acp.ts";
import type { Adapter } from "./agent/adapter.ts";
import { claude } from "./agent/claude.ts";
import { codex } from "./agent/codex.ts";
import { gemini } from "./agent/gemini.ts";
import { agentConversation } from "./agent/index.ts";
import { opencode } from "./agent/opencode.ts";
import { loadPlugin } from "./agent/plugin.ts";
import type { Conversation, Role } from "./conversation.ts";
import { modelConversation } from "./model/index.ts";

export const ADAPTERS: Record<Exclude<Platform, "plugin">, Adapter> = { claude, codex, opencode, gemini, acp };

export async function adapterOf({ platform, module }: AgentEngine): Promise<Adapter> {
  return platform === "plugin" ? loadPlugin(module) : ADAPTERS[platform];
}

export async function openConversation(
  request: EngineRequest,
  role: Role,
  control: UnitControl,
  host: Host,
): Promise<Conversation> {
  const { engine } = request;
  if (engine.kind === "llm") return modelConversation(request, engine, role, control, host);
  return agentConversation({ ...request, engine }, await adapterOf(engine), role, control, host);
}
