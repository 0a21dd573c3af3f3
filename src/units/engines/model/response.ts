import type { IncomingHttpHeaders } from "node:http";
import { isObject } from "../../../base/json.ts";
import { resultTooLarge } from "../../result.ts";
import type { Outcome } from "../../types.ts";
import { type Failed, fail } from "../conversation.ts";
import { reasonOf, resetInWords, waitInHeaders } from "../faults.ts";
import { excerpt, type Fields, fields, parsed, records, string, sum } from "../loose.ts";
import { withoutThinking } from "../reply.ts";
import type { Usage } from "../usage.ts";
import type { HttpResponse } from "./http.ts";
import type { Completion, Provider } from "./provider.ts";

/** The usage is absent when the server told none. */
export type Reply = Outcome<string> & { usage?: Usage };

/** Who answered, and how to quote what it said. */
export interface Source {
  provider: Provider;
  /** The subject of a sentence: `The engine "local"`. */
  who: string;
  key: string | undefined;
  redact(text: string): string;
  /** What to do when the key is refused. */
  advice: string;
}

/** Only a whole reply that holds some text is a success. */
export function readResponse({ status, headers, text }: HttpResponse, source: Source): Reply {
  const { provider, who } = source;
  if (text === undefined) return resultTooLarge();
  const json = parsed(text);
  const body = records(json)[0] ?? fields(json);
  const usage = isObject(body.usage) ? { usage: provider.usage(body.usage) } : {};

  // A gateway that has already sent its 200 can report an error only in the body.
  if (status >= 300 || body.error) return { ...errorOf(status, headers, body, text, source), ...usage };
  const completion = provider.completion(body);
  if (completion) return { ...replyOf(completion, source), ...usage };
  return {
    ...fail("parse_error", `${who} sent something that is not a model's reply: ${quote(text, source)}`),
    ...usage,
  };
}

function replyOf({ text, stop }: Completion, source: Source): Outcome<string> {
  const { who } = source;
  switch (stop) {
    case "done": {
      const value = withoutThinking(text);
      return value.trim() ? { ok: true, value } : fail("parse_error", `${who} sent an empty reply.`);
    }
    case "max_tokens":
      return fail("context_overflow", `${who} cut its reply off at the token limit. Raise llm.max_tokens.`);
    case "context_full":
      return fail("context_overflow", `${who} cut its reply off because the model's context was full.`);
    case "refused":
      return fail("llm_content_filter", `${who} refused or filtered the reply. ${quote(text, source)}`.trim());
    default:
      return fail("server_error", `${who} stopped before the end of its reply (${quote(stop.other, source)}).`);
  }
}

function errorOf(status: number, headers: IncomingHttpHeaders, body: Fields, text: string, source: Source): Failed {
  if (status >= 300 && status < 400) {
    const target = quote(headers.location ?? "another address", source);
    return fail("server_error", `${source.who} redirects to ${target}. If that is right, make it the endpoint.`);
  }
  const error = fields(body.error);
  const code = status < 300 ? sum(error.code) || status : status;
  const detail = string(error.message) || string(body.error) || string(body.message) || text;
  const reason = reasonOf(code, `${string(error.code)} ${detail}`);
  const advice = reason === "auth" ? `${/[.!?]\s*$/.test(detail) ? "" : "."} ${source.advice}` : "";
  const failure = fail(
    reason,
    `${source.who} answered with an error (HTTP ${code}): ${quote(detail, source)}${advice}`,
  );
  const retryAfterMs = waitInHeaders(headers) ?? (reason === "llm_rate_limit" ? resetInWords(detail, 0) : undefined);
  return retryAfterMs === undefined ? failure : { ...failure, retryAfterMs };
}

/** Secrets go before the text is shortened, which could otherwise leave a part of one. */
function quote(text: string, { key, redact }: Source): string {
  return excerpt(redact(withoutKey(text, key)), 500);
}

export function withoutKey(text: string, key: string | undefined): string {
  if (key === undefined) return text;
  const forms = [key, JSON.stringify(key).slice(1, -1), key.replaceAll("/", "\\/"), encodeURIComponent(key)];
  return [...new Set(forms)].reduce((rest, form) => rest.replaceAll(form, "[redacted]"), text);
}
