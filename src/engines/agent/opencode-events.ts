import type { FailureReason } from "../../plan/plan.ts";
import { reasonInMessage, reasonOf, waitInHeaders } from "../faults.ts";
import { type Fields, fields, string, sum } from "../lenient-json.ts";
import { usageOf } from "../usage.ts";
import { type AgentEvent, failure } from "./adapter.ts";
import { describeTool } from "./tools.ts";

/** The keys are names of errors, and reasons for a step's end. */
const REASONS = new Map<unknown, FailureReason>([
  ["ProviderAuthError", "auth"],
  ["ContextOverflowError", "context_overflow"],
  ["MessageOutputLengthError", "context_overflow"],
  ["MessageAbortedError", "aborted"],
  ["ContentFilterError", "llm_content_filter"],
  ["length", "context_overflow"],
  ["content-filter", "llm_content_filter"],
]);

const DENIAL = /^The user (has specified a rule|rejected permission)|unavailable tool/;

// The plugin's `pawl_*` lines are not ordered with OpenCode's own, so they never decide the answer.
export function opencodeEvents(line: Fields): AgentEvent[] {
  const part = fields(line.part);
  switch (line.type) {
    case "step_start":
      return [{ type: "session", id: string(line.sessionID) }, { type: "reply" }];
    case "text":
      return [{ type: "said", text: string(part.text) }];
    case "tool_use":
      // Some servers end a reply that calls tools with the same reason as an answer, so the text before a tool is
      // dropped.
      return [...toolEvents(part), { type: "reply" }];
    case "step_finish":
      return [callEvent(part), ...closingEvents(part.reason)];
    case "error":
      return errorEvents(fields(line.error));
    case "pawl_call":
      return [callEvent(part)];
    case "pawl_tool":
      return [{ type: "tool", text: describeTool(line.tool, line.input) }];
    case "pawl_retry": {
      const text = `Calling the model again (${string(line.message)})`;
      return [{ type: "retry", text, reason: reasonIn(line) ?? "unavailable" }, resetEvent(line)];
    }
    default:
      return [];
  }
}

function callEvent({ id, tokens, cost }: Fields): AgentEvent {
  const { input, output, reasoning, cache } = fields(tokens);
  const { read: cacheRead, write: cacheWrite } = fields(cache);
  const usage = usageOf({ input, output: sum(output, reasoning), cacheRead, cacheWrite }, cost);
  return { type: "call", id: string(id), usage };
}

function toolEvents({ tool, state }: Fields): AgentEvent[] {
  const { error, input } = fields(state);
  // OpenCode treats a tool that is denied entirely as unknown, and routes the call to its tool `invalid`.
  if (tool === "invalid" && DENIAL.test(string(fields(input).error))) {
    return [{ type: "denied", text: string(fields(input).tool) }];
  }
  if (DENIAL.test(string(error))) return [{ type: "denied", text: describeTool(tool, input) }];
  return error ? [{ type: "tool_error", text: string(error) }] : [];
}

function closingEvents(why: unknown): AgentEvent[] {
  if (why === "stop") return [{ type: "finished" }];
  return REASONS.has(why) ? failure(`The model's reply was cut off (${why}).`, REASONS.get(why)) : [];
}

function errorEvents({ name, data }: Fields): AgentEvent[] {
  const error = fields(data);
  const unnamed = error.isRetryable ? "unavailable" : "server_error";
  const reason = REASONS.get(name) ?? reasonIn(error) ?? (name === "APIError" ? unnamed : undefined);
  return [resetEvent(error), ...failure(string(error.message) || string(name), reason)];
}

function reasonIn({ statusCode, message }: Fields): FailureReason | undefined {
  return statusCode ? reasonOf(sum(statusCode), string(message)) : reasonInMessage(string(message));
}

function resetEvent({ responseHeaders }: Fields): AgentEvent {
  return { type: "reset", waitMs: waitInHeaders(fields(responseHeaders)) };
}
