import { fields, records, string, sum, textOf } from "../loose.ts";
import { usageOf } from "../usage.ts";
import type { Completion, Provider } from "./provider.ts";

// Some compatible servers give no reason, or a word of their own, for an ordinary end.
const ORDINARY_ENDS = ["stop", "", "eos", "eos_token", "end_turn", "stop_sequence"];
// OpenAI's newer models refuse `max_tokens`, and many compatible servers know nothing else.
const OPENAI_HOST = /(^|\.)(api\.openai\.com|openai\.azure\.com)$/;

export const openai: Provider = {
  headers: (key): Record<string, string> => (key === undefined ? {} : { authorization: `Bearer ${key}` }),

  body: ({ url, model, settings, schema, turns }) => ({
    model,
    messages: turns.flatMap(({ message, reply }) => [
      { role: "user", content: message.shared + message.own },
      ...(reply === undefined ? [] : [{ role: "assistant", content: reply }]),
    ]),
    temperature: settings.temperature,
    [OPENAI_HOST.test(url.hostname) ? "max_completion_tokens" : "max_tokens"]: settings.max_tokens,
    reasoning_effort: settings.reasoning_effort,
    // Hosted APIs read the first of these, and vLLM and llama.cpp the second.
    ...(settings.enable_thinking !== undefined && {
      enable_thinking: settings.enable_thinking,
      chat_template_kwargs: { enable_thinking: settings.enable_thinking },
    }),
    response_format: schema && { type: "json_schema", json_schema: { name: "result", schema } },
  }),

  completion(body) {
    const [choice] = records(body.choices);
    if (choice?.message === undefined) return undefined;
    const message = fields(choice.message);
    if (string(message.refusal)) return { text: string(message.refusal), stop: "refused" };
    const calledTools = records(message.tool_calls).length > 0;
    return { text: textOf(message.content), stop: stopOf(calledTools ? "tool_calls" : string(choice.finish_reason)) };
  },

  usage({ prompt_tokens, prompt_tokens_details, completion_tokens, total_tokens }) {
    const cacheRead = sum(fields(prompt_tokens_details).cached_tokens);
    // Some servers count reasoning only in the total.
    const output = Math.max(sum(completion_tokens), sum(total_tokens) - sum(prompt_tokens));
    return usageOf({ input: sum(prompt_tokens) - cacheRead, cacheRead, output });
  },
};

function stopOf(reason: string): Completion["stop"] {
  if (reason === "length") return "max_tokens";
  if (reason === "content_filter") return "refused";
  return ORDINARY_ENDS.includes(reason) ? "done" : { other: reason };
}
