import type { FailureReason } from "../../plan/plan.ts";
import { type AgentEvent, failure } from "../agent/adapter.ts";
import { type Fields, fields, records, string, sum } from "../lenient-json.ts";
import { usageOf } from "../usage.ts";
import { isAllowed } from "./permission.ts";
import type { BridgeRequest } from "./request.ts";

const STOPS = new Map<unknown, FailureReason>([
  ["max_tokens", "context_overflow"],
  ["refusal", "llm_content_filter"],
  ["cancelled", "aborted"],
]);

export function print(...events: AgentEvent[]): void {
  for (const event of events) process.stdout.write(`${JSON.stringify({ acp: event })}\n`);
}

/** Prints the agent's events for one prompt, and answers its requests for permission. */
export class Turn {
  readonly #folder: string;
  readonly #request: BridgeRequest;
  /** Holds each tool call in full, because an update has only the fields that changed. */
  readonly #calls = new Map<unknown, Fields>();
  /** Buffers text, which arrives about a word at a time and is printed a line at a time. */
  #unsaid = "";
  #messageId: unknown;

  constructor(folder: string, request: BridgeRequest) {
    this.#folder = folder;
    this.#request = request;
  }

  update(update: Fields): void {
    switch (update.sessionUpdate) {
      case "agent_message_chunk":
        this.#hear(update);
        break;
      case "tool_call":
        this.#beginReply();
        print({ type: "tool", text: string(this.#merge(update).title) });
        break;
      case "tool_call_update": {
        const { status, title } = this.#merge(update);
        if (status === "failed") print({ type: "tool_error", text: `${string(title)} failed` });
        break;
      }
      case "usage_update": {
        // The last call's input was the whole context. The agent reports nothing more until the turn ends.
        print({ type: "call", id: "last", usage: usageOf({ input: update.used }) });
        const { amount, currency } = fields(update.cost);
        if (currency === "USD" && typeof amount === "number") print({ type: "bill", costUsd: amount });
      }
    }
  }

  /**
   * Answers a request for permission. It never picks `allow_always`, which the agent would remember after this unit.
   */
  answer({ toolCall, options }: Fields): Fields {
    const call = this.#merge(fields(toolCall));
    const choose = (kind: string): unknown => records(options).find((each) => each.kind === kind)?.optionId;
    const granted = isAllowed(call, this.#folder, this.#request.allow, this.#request.folders)
      ? choose("allow_once")
      : undefined;
    if (granted === undefined) print({ type: "denied", text: string(call.title) });
    const optionId = granted ?? choose("reject_once");
    return { outcome: optionId === undefined ? { outcome: "cancelled" } : { outcome: "selected", optionId } };
  }

  end({ stopReason, usage }: Fields): void {
    this.#say(this.#unsaid.length);
    const { totalTokens, outputTokens, cachedReadTokens: cacheRead, cachedWriteTokens: cacheWrite } = fields(usage);
    // Agents disagree on whether `inputTokens` includes cached input, so input is derived from the total.
    const input = sum(totalTokens) - sum(outputTokens, cacheRead, cacheWrite);
    print({ type: "count", usage: usageOf({ input, output: outputTokens, cacheRead, cacheWrite }) });
    if (stopReason === "end_turn") print({ type: "finished" });
    else print(...failure(`It stopped early (${string(stopReason)}).`, STOPS.get(stopReason)));
  }

  #hear({ content, messageId }: Fields): void {
    if (messageId !== this.#messageId) this.#beginReply();
    this.#messageId = messageId;
    const text = string(fields(content).text);
    this.#unsaid += text;
    if (text.includes("\n")) this.#say(this.#unsaid.lastIndexOf("\n") + 1);
  }

  #say(length: number): void {
    if (length > 0) print({ type: "said", text: this.#unsaid.slice(0, length) });
    this.#unsaid = this.#unsaid.slice(length);
  }

  #beginReply(): void {
    this.#say(this.#unsaid.length);
    print({ type: "reply" });
  }

  #merge(update: Fields): Fields {
    const changes = Object.entries(update).filter(([, value]) => value !== null);
    const call = { ...this.#calls.get(update.toolCallId), ...Object.fromEntries(changes) };
    this.#calls.set(update.toolCallId, call);
    return call;
  }
}
