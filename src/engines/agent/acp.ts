import { basename } from "node:path";
import type { BridgeRequest } from "../acp/request.ts";
import { onlyReads } from "../conversation.ts";
import { fields } from "../lenient-json.ts";
import type { Adapter, AgentEvent } from "./adapter.ts";
import { claude } from "./claude.ts";
import { codex } from "./codex.ts";
import { gemini } from "./gemini.ts";
import { opencode } from "./opencode.ts";

/** A built-in agent needs the same hosts and folders when it is run through ACP. */
const KNOWN = { claude, codex, opencode, gemini };

/**
 * ACP needs a client for as long as the agent works. The supervisor runs that client, so it survives a crash of Pawl.
 */
export const acp: Adapter = {
  title: "The agent",
  enforcesListed: true,
  owns: (line) => "acp" in line,
  events: (line) => ("acp" in line ? [fields(line.acp) as AgentEvent] : []),

  needs(task) {
    const { bin, args } = task.engine;
    const words = [basename(bin), ...args].join(" ");
    const [, known] = Object.entries(KNOWN).find(([name]) => words.includes(name)) ?? [];
    return known?.needs?.(task) ?? {};
  },

  launch({ engine, role, model, prompt, session, env, bridge, state, permissions, folders }) {
    const isFree = permissions !== "listed" && role.kind === "unit";
    const allow = isFree ? "all" : onlyReads(role) ? null : role.allow;
    const request: BridgeRequest = {
      argv: [engine.bin, ...engine.args],
      allow,
      folders,
      state,
      model,
      prompt,
      session,
    };
    const pieces = { within: "acp", where: { type: "said" }, member: "text" };
    return { argv: [process.execPath, bridge], env, stdin: JSON.stringify(request), pieces };
  },
};
