import type { Order } from "../acp/order.ts";
import { onlyReads } from "../conversation.ts";
import { fields } from "../loose.ts";
import type { Adapter, AgentEvent } from "./adapter.ts";

/** The protocol needs a client for as long as the agent works, so the keeper runs one: it outlives the engine. */
export const acp: Adapter = {
  title: "The agent",
  owns: (line) => "acp" in line,
  events: (line) => ("acp" in line ? [fields(line.acp) as AgentEvent] : []),

  launch({ engine, role, model, prompt, session, env, bridge, state }) {
    const allow = onlyReads(role) ? null : role.allow;
    const order: Order = { argv: [engine.bin, ...engine.args], allow, state, model, prompt, session };
    const pieces = { within: "acp", where: { type: "said" }, member: "text" };
    return { argv: [process.execPath, bridge], env, stdin: JSON.stringify(order), pieces };
  },
};
