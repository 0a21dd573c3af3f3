// Where servers that call themselves OpenAI-compatible differ.
import type { Dialect } from "../../plan/plan.ts";
import type { Fields } from "../lenient-json.ts";
import type { Call } from "./provider.ts";

interface Differences {
  /** Matches the server's host and port. */
  address: RegExp;
  /** OpenAI's newer models refuse `max_tokens`, and many other servers know nothing else. */
  limitField?: "max_completion_tokens";
  thinking(isOn: boolean): Fields;
}

/** Sets thinking through `reasoning_effort`. `on` is omitted for servers whose models think by default. */
function byEffort(on?: string): Differences["thinking"] {
  return (isOn) => ({ reasoning_effort: isOn ? on : "none" });
}

const byType: Differences["thinking"] = (isOn) => ({ thinking: { type: isOn ? "enabled" : "disabled" } });

const DIALECTS: Record<Dialect | "openai", Differences> = {
  openai: { address: /(^|\.)api\.openai\.com$/, limitField: "max_completion_tokens", thinking: byEffort("medium") },
  azure: {
    address: /\.(openai|cognitiveservices|services\.ai|api\.cognitive)\.(azure|microsoft)\.(com|us|cn)$/,
    limitField: "max_completion_tokens",
    thinking: byEffort("medium"),
  },
  groq: { address: /^api\.groq\.com$/, thinking: byEffort() },
  ollama: { address: /:11434$|^ollama\.com$/, thinking: byEffort() },
  gemini: { address: /^generativelanguage\.googleapis\.com$/, thinking: byEffort() },
  openrouter: { address: /^openrouter\.ai$/, thinking: (enabled) => ({ reasoning: { enabled } }) },
  deepseek: { address: /^api\.deepseek\.com$/, thinking: byType },
  zai: { address: /^(api\.z\.ai|open\.bigmodel\.cn)$/, thinking: byType },
};

/** Alibaba's API and those that follow it read the first of these, and vLLM and llama.cpp the second. */
function byTemplate(enable_thinking: boolean): Fields {
  return { enable_thinking, chat_template_kwargs: { enable_thinking } };
}

/** The limit on the reply and the settings for thinking, in the form that this server reads. */
export function fieldsInDialect({ url, dialect, settings }: Call): Fields {
  const known = dialect ? DIALECTS[dialect] : Object.values(DIALECTS).find(({ address }) => address.test(url.host));
  const { max_tokens, enable_thinking, reasoning_effort } = settings;
  return {
    [known?.limitField ?? "max_tokens"]: max_tokens,
    ...(enable_thinking !== undefined && (known?.thinking ?? byTemplate)(enable_thinking)),
    ...(reasoning_effort !== undefined && { reasoning_effort }),
  };
}
