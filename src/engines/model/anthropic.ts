import type { Message } from "../conversation.ts";
import { type Fields, fields, string, textOf } from "../lenient-json.ts";
import { usageOf } from "../usage.ts";
import { anthropicSchema } from "./anthropic-schema.ts";
import { countsIn, type Provider, type Stop } from "./provider.ts";

// Anthropic's API requires `max_tokens`, and has no default.
const DEFAULT_MAX_TOKENS = 16_384;

export const anthropic: Provider = {
  headers: (key) => ({ "anthropic-version": "2023-06-01", ...(key !== undefined && { "x-api-key": key }) }),

  body({ model, settings: { max_tokens, temperature, enable_thinking, reasoning_effort }, cache, turns, ...call }) {
    const schema = anthropicSchema(call.schema);
    return {
      model,
      messages: turns.flatMap(({ message, reply }) => [
        { role: "user", content: contentOf(message, cache) },
        ...(reply === undefined ? [] : [{ role: "assistant", content: reply }]),
      ]),
      stream: true,
      max_tokens: max_tokens ?? DEFAULT_MAX_TOKENS,
      temperature,
      thinking: enable_thinking === undefined ? undefined : { type: enable_thinking ? "adaptive" : "disabled" },
      output_config: (reasoning_effort || schema) && {
        effort: reasoning_effort,
        format: schema && { type: "json_schema", schema },
      },
    };
  },

  whole: ({ content, stop_reason }) =>
    Array.isArray(content) ? { text: textOf(content), stop: stopOf(string(stop_reason)) } : undefined,

  event({ type, message, content_block, delta, usage }) {
    const { text, thinking, stop_reason } = fields(delta);
    if (type === "message_start") return { counts: countsIn(fields(message).usage) };
    if (type === "content_block_start") return { text: textOf([content_block]) };
    if (type === "content_block_delta") return { text: string(text), reasoning: string(thinking) };
    if (type === "message_stop") return { isLast: true };
    return type === "message_delta" ? { stop: stopOf(string(stop_reason)), counts: countsIn(usage) } : {};
  },

  usage: (counts) =>
    usageOf({
      input: counts.input_tokens,
      cacheRead: counts.cache_read_input_tokens,
      cacheWrite: counts.cache_creation_input_tokens,
      output: counts.output_tokens,
    }),
};

/** Adds a cache breakpoint only when other calls will read it, since Anthropic charges for writing to the cache. */
function contentOf({ shared, own }: Message, cache: boolean): string | Fields[] {
  if (!cache || !shared) return shared + own;
  return [
    { type: "text", text: shared, cache_control: { type: "ephemeral" } },
    { type: "text", text: own },
  ];
}

function stopOf(reason: string): Stop {
  if (reason === "max_tokens") return "max_tokens";
  if (reason === "model_context_window_exceeded") return "context_full";
  if (reason === "refusal") return "refused";
  return ["end_turn", "stop_sequence", ""].includes(reason) ? "done" : { other: reason };
}
