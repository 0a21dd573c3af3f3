import type { Json } from "../base/json.ts";
import type { FailureReason } from "../plan/plan.ts";
import type { Host } from "../process/host.ts";
import type { EngineRequest, JudgeRequest, Outcome, PromptRequest, UnitControl, Verdict } from "../process/unit.ts";
import { ownerOfAttempt } from "./attempt-owner.ts";
import { type Conversation, fail, type Role } from "./conversation.ts";
import { afterEarlier } from "./prompts/earlier.ts";
import { correctionMessage, judgeMessage, unitMessage } from "./prompts/messages.ts";
import { openConversation } from "./registry.ts";
import { readReply } from "./reply.ts";
import { readVerdict, VERDICT_SCHEMA } from "./verdict.ts";

const MISSES: FailureReason[] = ["parse_error", "validation_error"];

/** Gives a unit to a model or an agent. If the reply does not fit its schema, it asks once more. */
export async function prompt(request: PromptRequest, control: UnitControl, host: Host): Promise<Outcome<Json>> {
  const { output: schema, allow, readonly } = request;
  const ask = await connect(request, { kind: "unit", schema, allow, readonly }, control, host);
  const first = await ask(afterEarlier(request.earlier, unitMessage(request)));
  if (!first.ok) return first;
  const result = readReply(first.value, schema);
  if (result.ok || !MISSES.includes(result.reason)) return withSpend(result, first);

  const second = await ask(correctionMessage(result.message, schema));
  return withSpend(second.ok ? readReply(second.value, schema) : second, second);
}

/** Asks once. An answer that is not a verdict is a failure. */
export async function judge(request: JudgeRequest, control: UnitControl, host: Host): Promise<Outcome<Verdict>> {
  const ask = await connect(request, { kind: "judge", schema: VERDICT_SCHEMA }, control, host);
  const reply = await ask(judgeMessage(request, request.diff));
  return reply.ok ? withSpend(readVerdict(reply.value), reply) : reply;
}

async function connect(asked: EngineRequest, role: Role, control: UnitControl, host: Host): Promise<Conversation> {
  const { engine, choice, isLost } = ownerOfAttempt(asked, host);
  const request = { ...asked, engine, choice };
  const other = choice === asked.choice ? {} : { engine: choice.name };
  if (isLost) {
    const lost = fail("unavailable", `Its attempt on the engine "${choice.name}" was interrupted.`);
    return async () => ({ ...lost, ...other, cutShort: 1 });
  }
  const ask = await openConversation(request, role, control, host);
  return async (message) => {
    const reply = await ask(message);
    return { ...reply, ...other, ...(reply.ok && { value: host.redact(reply.value) }) };
  };
}

function withSpend<T>(outcome: Outcome<T>, reply: Outcome<unknown>): Outcome<T> {
  const { tokens, costUsd, cutShort, estimate, isUncounted, engine, denied } = reply;
  const facts = { tokens, costUsd, cutShort, estimate, isUncounted, engine, denied };
  const told = Object.entries(facts).filter(([, fact]) => fact !== undefined);
  return { ...outcome, ...Object.fromEntries(told) };
}
