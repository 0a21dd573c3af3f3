import type { Json } from "../../base/json.ts";
import type { FailureReason } from "../../plan/plan.ts";
import type { Host } from "../host.ts";
import type { EngineRequest, JudgeRequest, Outcome, PromptRequest, Spend, UnitControl, Verdict } from "../types.ts";
import { agentConversation } from "./agent/index.ts";
import type { Conversation, Role } from "./conversation.ts";
import { correctionMessage, judgeMessage, unitMessage } from "./message.ts";
import { modelConversation } from "./model/index.ts";
import { readResult } from "./reply.ts";
import { readVerdict, VERDICT_SCHEMA } from "./verdict.ts";

const MISSES: FailureReason[] = ["parse_error", "validation_error"];

/** Gives a unit to a model or an agent. A reply that misses its schema is asked for once more. */
export async function prompt(request: PromptRequest, control: UnitControl, host: Host): Promise<Outcome<Json>> {
  const { output: schema, allow, readonly } = request;
  const ask = converse(request, { kind: "unit", schema, allow, readonly }, control, host);
  const first = await ask(unitMessage(request));
  if (!first.ok) return first;
  const result = readResult(first.value, schema);
  if (result.ok || !MISSES.includes(result.reason)) return charged(result, first);

  const second = await ask(correctionMessage(result.message, schema));
  return charged(second.ok ? readResult(second.value, schema) : second, second);
}

/** Asks once. An answer that is not a verdict is a failure. */
export async function judge(request: JudgeRequest, control: UnitControl, host: Host): Promise<Outcome<Verdict>> {
  const ask = converse(request, { kind: "judge", schema: VERDICT_SCHEMA }, control, host);
  const reply = await ask(judgeMessage(request, request.diff));
  return reply.ok ? charged(readVerdict(reply.value), reply) : reply;
}

function converse(request: EngineRequest, role: Role, control: UnitControl, host: Host): Conversation {
  const { engine } = request;
  const ask =
    engine.kind === "llm"
      ? modelConversation(request, engine, role, control, host)
      : agentConversation(request, engine, role, control, host);
  return async (message) => {
    const reply = await ask(message);
    return reply.ok ? { ...reply, value: host.redact(reply.value) } : reply;
  };
}

function charged<T>(outcome: Outcome<T>, { tokens, costUsd, cutShort }: Spend): Outcome<T> {
  const told = Object.entries({ tokens, costUsd, cutShort }).filter(([, amount]) => amount !== undefined);
  return { ...outcome, ...Object.fromEntries(told) };
}
