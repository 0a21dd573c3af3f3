import type { FailureReason } from "../../plan/plan.ts";
import { reasonInMessage, reasonOf } from "../faults.ts";
import { type Fields, fields, number, records, string, sum, textOf, written } from "../lenient-json.ts";
import { anthropic } from "../model/anthropic.ts";
import { addUsage, type Usage, usageOf } from "../usage.ts";
import { type AgentEvent, failure } from "./adapter.ts";
import { describeTool } from "./tools.ts";

/** The keys are values of an assistant event's `error`, or of a result's `terminal_reason` or `stop_reason`. */
const REASONS = new Map<unknown, FailureReason>([
  ["authentication_failed", "auth"],
  ["billing_error", "auth"],
  ["cloud_credential_error", "auth"],
  ["server_error", "unavailable"],
  ["overloaded", "unavailable"],
  ["rate_limit", "llm_rate_limit"],
  ["max_output_tokens", "context_overflow"],
  ["prompt_too_long", "context_overflow"],
  ["blocking_limit", "context_overflow"],
  ["refusal", "llm_content_filter"],
  ["structured_output_retry_exhausted", "validation_error"],
  ["aborted_streaming", "aborted"],
  ["aborted_tools", "aborted"],
]);

export function claudeEvents(line: Fields): AgentEvent[] {
  const message = fields(line.message);
  switch (line.type) {
    case "system":
      return systemEvents(line);
    case "assistant":
      if (line.error) {
        const reason = REASONS.get(line.error) ?? reasonInMessage(textOf(message.content)) ?? "server_error";
        return [{ type: "fault", reason }];
      }
      return [
        { type: "call", id: string(message.id), usage: anthropic.usage(fields(message.usage)) },
        // Even an empty message shows that the model is still working.
        { type: "said", text: "" },
        // What a subagent says is no part of the answer.
        ...records(message.content)
          .filter((block) => !line.parent_tool_use_id || block.type !== "text")
          .flatMap(blockEvents),
      ];
    case "user":
      if (line.isSynthetic && textOf(message.content).startsWith("Output token limit hit")) return [{ type: "cut" }];
      return records(message.content)
        .filter((block) => block.is_error)
        .map((block) => ({ type: "tool_error", text: textOf(block.content) }));
    case "rate_limit_event": {
      const { status, resetsAt } = fields(line.rate_limit_info);
      return status === "rejected" && resetsAt ? [{ type: "reset", at: sum(resetsAt) * 1000 }] : [];
    }
    case "result":
      return [
        ...usageEvents(line),
        ...records(line.permission_denials).map(
          (denial): AgentEvent => ({ type: "denied", text: describeTool(denial.tool_name, denial.tool_input) }),
        ),
        ...closingEvents(line),
      ];
    default:
      return [];
  }
}

function systemEvents(line: Fields): AgentEvent[] {
  if (line.subtype === "init") return [{ type: "session", id: string(line.session_id) }];
  if (line.subtype !== "api_retry") return [];
  const status = sum(line.error_status);
  const text = `Calling the model again (${string(line.error)}${status ? `, HTTP ${status}` : ""})`;
  const reason = status ? reasonOf(status, string(line.error)) : (REASONS.get(line.error) ?? "unavailable");
  const retry: AgentEvent = { type: "retry", text, reason };
  // A wait that is longer than Claude Code's own backoff is one that the server asked for.
  const waitMs = number(line.retry_delay_ms);
  return waitMs > 400 * 2 ** sum(line.attempt) ? [retry, { type: "reset", waitMs }] : [retry];
}

function blockEvents({ type, text, name, input }: Fields): AgentEvent[] {
  if (type === "text") return [{ type: "said", text: string(text) }];
  if (type !== "tool_use") return [];
  if (name === "StructuredOutput") return [{ type: "answered", value: input }];
  return [{ type: "tool", text: describeTool(name, input) }, { type: "reply" }];
}

function usageOver(byModel: unknown): Usage {
  return addUsage(
    records(Object.values(fields(byModel))).map((model) => {
      const { cacheReadInputTokens: cacheRead, cacheCreationInputTokens: cacheWrite } = model;
      return usageOf({ input: model.inputTokens, cacheRead, cacheWrite, output: model.outputTokens }, model.costUSD);
    }),
  );
}

/** `usage` leaves out subagents, and `modelUsage` includes the earlier turns of a continued conversation. */
function usageEvents({ usage, modelUsage, model_usage_since_last_result: byModel }: Fields): AgentEvent[] {
  return [
    { type: "count", usage: byModel === undefined ? anthropic.usage(fields(usage)) : usageOver(byModel) },
    { type: "total", usage: usageOver(modelUsage) },
  ];
}

/** A failed API call also has the subtype `success`, so `is_error` must be checked too. */
function closingEvents(result: Fields): AgentEvent[] {
  if (!result.is_error && result.subtype === "success") {
    if (result.num_turns === 0) return [{ type: "failed", text: "It ended without calling the model." }];
    const { structured_output: value } = result;
    return [{ type: "finished", text: value === undefined ? string(result.result) : written(value) }];
  }
  if (result.subtype === "error_max_budget_usd")
    return [{ type: "spent" }, ...failure("Its --max-budget-usd is spent.", undefined)];
  const status = sum(result.api_error_status);
  const errors = Array.isArray(result.errors) ? result.errors.map(string).join("; ") : "";
  const text = string(result.result) || errors || string(result.subtype);
  const reason =
    REASONS.get(result.terminal_reason) ??
    REASONS.get(result.stop_reason) ??
    (status ? reasonOf(status, text) : undefined);
  return failure(text, reason);
}
