import { type Fields, fields, records, string, sum, textOf } from "../lenient-json.ts";
import { usageOf } from "../usage.ts";
import { fieldsInDialect } from "./dialects.ts";
import { countsIn, type Part, type Provider, type Stop } from "./provider.ts";

// Some compatible servers give no reason, or a word of their own, for an ordinary end.
const ORDINARY_ENDS = ["stop", "", "eos", "eos_token", "end_turn", "stop_sequence"];

export const openai: Provider = {
  headers: (key): Record<string, string> => (key === undefined ? {} : { authorization: `Bearer ${key}` }),

  body: (call) => ({
    model: call.model,
    messages: call.turns.flatMap(({ message, reply }) => [
      { role: "user", content: message.shared + message.own },
      ...(reply === undefined ? [] : [{ role: "assistant", content: reply }]),
    ]),
    stream: true,
    stream_options: { include_usage: true },
    temperature: call.settings.temperature,
    ...fieldsInDialect(call),
    response_format: call.schema && { type: "json_schema", json_schema: { name: "result", schema: call.schema } },
  }),

  whole(body) {
    const [choice] = records(body.choices);
    if (choice?.message === undefined) return undefined;
    return partOf(fields(choice.message), stopOf(string(choice.finish_reason)));
  },

  event({ choices, usage, x_groq }) {
    const { delta, finish_reason: reason } = records(choices).find(({ index }) => !index) ?? {};
    const counts = countsIn(usage) ?? countsIn(fields(x_groq).usage);
    return { ...partOf(fields(delta), reason ? stopOf(string(reason)) : undefined), counts };
  },

  usage({ prompt_tokens, prompt_tokens_details, completion_tokens, total_tokens }) {
    const { cached_tokens: cacheRead, cache_write_tokens: cacheWrite } = fields(prompt_tokens_details);
    // Some servers count reasoning only in the total.
    const output = Math.max(sum(completion_tokens), sum(total_tokens) - sum(prompt_tokens));
    return usageOf({ input: sum(prompt_tokens) - sum(cacheRead, cacheWrite), cacheRead, cacheWrite, output });
  },
};

function partOf(message: Fields, stop: Stop | undefined): Part {
  if (string(message.refusal)) return { text: string(message.refusal), stop: "refused" };
  return {
    text: textOf(message.content),
    reasoning: string(message.reasoning_content) || string(message.reasoning),
    stop: records(message.tool_calls).length > 0 ? { other: "tool_calls" } : stop,
  };
}

function stopOf(reason: string): Stop {
  if (reason === "length") return "max_tokens";
  if (reason === "model_length") return "context_full";
  if (reason === "content_filter") return "refused";
  return ORDINARY_ENDS.includes(reason) ? "done" : { other: reason };
}
