import type { FailureReason } from "../../plan/plan.ts";
import { reasonInMessage, reasonOf } from "../faults.ts";
import { type Fields, fields, string, sum } from "../lenient-json.ts";
import { usageOf } from "../usage.ts";
import { type AgentEvent, failure } from "./adapter.ts";
import { describeTool } from "./tools.ts";

const NO_SIGN_IN = 41;
const FILTERED = /^(RECITATION|SAFETY|BLOCKLIST|PROHIBITED_CONTENT|SPII|LANGUAGE)$/;
const STATUSES = [400, 401, 402, 403, 404, 408, 413, 429, 500, 502, 503, 504];

export function geminiEvents(line: Fields): AgentEvent[] {
  switch (line.type) {
    case "init":
      return [{ type: "session", id: string(line.session_id) }];
    case "message":
      return line.role === "assistant" ? [{ type: "said", text: string(line.content) }] : [];
    case "tool_use":
      return [{ type: "tool", text: describeTool(line.tool_name, line.parameters) }, { type: "reply" }];
    case "tool_result":
      return line.status === "error" ? [toolError(line)] : [];
    case "error": {
      // After an error or a detected loop, Gemini CLI stops and still reports success.
      const text = string(line.message);
      return line.severity === "error" || text.startsWith("Loop detected") ? failure(text, reasonInMessage(text)) : [];
    }
    case "pawl_stop": {
      const reason =
        line.reason === "MAX_TOKENS"
          ? "context_overflow"
          : FILTERED.test(string(line.reason))
            ? "llm_content_filter"
            : undefined;
      return [
        {
          type: "stopped",
          early: reason && { reason, text: `The model's reply was cut off (${string(line.reason)}).` },
        },
      ];
    }
    case "result":
      return [countEvent(fields(line.stats)), ...closingEvents(line)];
    default:
      return [];
  }
}

/** Gemini CLI reports its retries only on stderr. */
export function geminiStderr(line: string): AgentEvent[] {
  const text = /^Attempt \d+ failed.*? Retrying (with backoff|after \d+ms)/.exec(line)?.[0];
  if (!text) return [];
  const status = /^Attempt \d+ failed with (?:status )?(\d{3})/.exec(text)?.[1];
  if (status) return [{ type: "retry", text, reason: reasonOf(Number(status), text) }];
  return [
    { type: "retry", text, reason: text.endsWith("ms") ? (reasonInMessage(text) ?? "llm_rate_limit") : "unavailable" },
  ];
}

/** Gemini CLI's exit code is the low byte of the server's HTTP status. */
export function reasonForExit(code: number): FailureReason | undefined {
  if (code === NO_SIGN_IN) return "auth";
  const status = STATUSES.find((each) => each % 256 === code);
  return status === undefined ? undefined : reasonOf(status);
}

function toolError({ tool_id, error }: Fields): AgentEvent {
  const { type, message } = fields(error);
  const text = string(message);
  if (text.startsWith("Path not in workspace")) return { type: "denied", text, isToolSpecific: true };
  if (type !== "policy_violation" && type !== "tool_not_registered") return { type: "tool_error", text };
  return {
    type: "denied",
    text: string(tool_id).split("__")[0] as string,
    ...(type === "tool_not_registered" && { isToolSpecific: true }),
  };
}

/** Gemini CLI counts thinking tokens only in the total. */
function countEvent({ input, cached, input_tokens, output_tokens, total_tokens }: Fields): AgentEvent {
  const output = Math.max(sum(output_tokens), sum(total_tokens) - sum(input_tokens));
  return { type: "count", usage: usageOf({ input, cacheRead: cached, output }) };
}

function closingEvents({ status, error }: Fields): AgentEvent[] {
  if (status === "success") return [{ type: "finished" }];
  const text = string(fields(error).message) || "It gave no reason.";
  return failure(text, reasonInMessage(text));
}
