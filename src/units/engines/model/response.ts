import type { IncomingHttpHeaders } from "node:http";
import { isObject } from "../../../base/json.ts";
import type { FailureReason } from "../../../plan/plan.ts";
import { resultTooLarge } from "../../result.ts";
import type { Outcome } from "../../types.ts";
import { type Failed, fail, reasonForStatus } from "../conversation.ts";
import { excerpt, type Fields, fields, parsed, records, string, sum } from "../loose.ts";
import { withoutThinking } from "../reply.ts";
import type { HttpResponse } from "./http.ts";
import type { Completion, Provider } from "./provider.ts";

const OVERFLOW = /context[ _](length|window|size|limit)|prompt is too long|input is too long|maximum number of tokens/i;
const FILTERED = /content[ _](filter|policy|management policy)/i;
const BAD_KEY = /api[ _-]?key/i;

/** Who answered, and how to quote what it said. */
export interface Source {
  provider: Provider;
  /** The subject of a sentence: `The engine "local"`. */
  who: string;
  key: string | undefined;
}

/** Only a whole reply that holds some text is a success. */
export function readResponse({ status, headers, text }: HttpResponse, source: Source): Outcome<string> {
  const { provider, who } = source;
  if (text === undefined) return resultTooLarge();
  const json = parsed(text);
  const body = records(json)[0] ?? fields(json);
  const tokens = isObject(body.usage) ? { tokens: provider.tokens(body.usage) } : {};

  // A gateway that has already sent its 200 can report an error only in the body.
  if (status >= 300 || body.error) return { ...errorOf(status, headers, body, text, source), ...tokens };
  const completion = provider.completion(body);
  if (completion) return { ...replyOf(completion, source), ...tokens };
  return {
    ...fail("parse_error", `${who} sent something that is not a model's reply: ${quote(text, source)}`),
    ...tokens,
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
  const failure = fail(reason, `${source.who} answered with an error (HTTP ${code}): ${quote(detail, source)}`);
  const retryAfterMs = waitAskedFor(headers);
  return retryAfterMs === undefined ? failure : { ...failure, retryAfterMs };
}

/** The status decides where it can. Servers give a plain 400 or 500 for many things, and name them only in words. */
function reasonOf(status: number, words: string): FailureReason {
  const reason = reasonForStatus(status);
  if (reason !== "server_error") return reason;
  if (OVERFLOW.test(words)) return "context_overflow";
  if (FILTERED.test(words)) return "llm_content_filter";
  return status === 400 && BAD_KEY.test(words) ? "auth" : reason;
}

function waitAskedFor(headers: IncomingHttpHeaders): number | undefined {
  const after = headers["retry-after"];
  const waits = [Number(headers["retry-after-ms"]), Number(after) * 1000, Date.parse(after ?? "") - Date.now()];
  const ms = waits.find(Number.isFinite);
  return ms === undefined ? undefined : Math.max(0, Math.ceil(ms));
}

/** The key goes before the text is shortened, which could otherwise leave a part of it. */
function quote(text: string, { key }: Source): string {
  return excerpt(withoutKey(text, key), 500);
}

export function withoutKey(text: string, key: string | undefined): string {
  if (key === undefined) return text;
  const forms = [key, JSON.stringify(key).slice(1, -1), key.replaceAll("/", "\\/"), encodeURIComponent(key)];
  return [...new Set(forms)].reduce((rest, form) => rest.replaceAll(form, "[redacted]"), text);
}
