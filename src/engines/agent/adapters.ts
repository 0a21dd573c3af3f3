import type { AgentEngine } from "../../plan/plan.ts";
import { acp } from "./acp.ts";
import type { Adapter } from "./adapter.ts";
import { claude } from "./claude.ts";
import { codex } from "./codex.ts";
import { gemini } from "./gemini.ts";
import { opencode } from "./opencode.ts";

export const ADAPTERS: Record<AgentEngine["platform"], Adapter> = { claude, codex, opencode, gemini, acp };
