import type { FailureReason } from "../../plan/plan.ts";
import type { CallRecord } from "../../process/call.ts";
import type { Outcome } from "../../process/unit.ts";
import { type Failed, fail, withAdvice } from "../conversation.ts";
import { lacksCredit, reasonInMessage, reasonOf, resetInMessage, waitInHeaders } from "../faults.ts";
import { excerpt, type Fields, fields, number, parsed, records, string, written } from "../lenient-json.ts";
import { withoutThinking } from "../reply.ts";
import { resultTooLarge } from "../result.ts";
import type { Stop } from "./provider.ts";

/** Describes the server, for error messages. */
export interface Source {
  /** The subject of a sentence: `The engine "local"`. */
  who: string;
  url: URL;
  /** What to do when the key is refused. */
  advice: string;
}

/** Maps the types of Anthropic's and OpenAI's errors to HTTP statuses, for errors that arrive inside a stream. */
const STATUS_OF_TYPE: Record<string, number> = {
  invalid_request_error: 400,
  authentication_error: 401,
  billing_error: 402,
  permission_error: 403,
  not_found_error: 404,
  request_too_large: 413,
  rate_limit_error: 429,
  overloaded_error: 529,
};

/** Retrying cannot fix an untrusted certificate, or a server that speaks another protocol. */
const PERMANENT_FAULT = /CERT|SIGNATURE|^EPROTO$|^ERR_(SSL|TLS_|INVALID)|^HPE_INVALID_CONSTANT$/;

/** Only a whole reply that holds some text is a success. */
export function readResponse(call: CallRecord, text: string, isTooLarge: boolean, source: Source): Outcome<string> {
  const { who, url } = source;
  if (isTooLarge) return resultTooLarge();
  if (call.error !== undefined) return errorOf(call, call.error, source);
  if (call.stop) return replyOf(call.stop, text, source);
  if (call.foreign !== undefined)
    return fail("parse_error", `${who} sent something that is not a model's reply: ${quote(call.foreign)}`);
  const { code = "", message = "the stream ended before the model did" } = call.broken ?? {};
  const what = call.status === undefined ? "gave no answer" : "broke off its answer";
  return fail(
    PERMANENT_FAULT.test(code) ? "server_error" : "unavailable",
    `${who} ${what} at ${shown(url)}: ${message}`,
  );
}

function replyOf(stop: Stop, text: string, { who }: Source): Outcome<string> {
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
      return fail("llm_content_filter", `${who} refused or filtered the reply. ${quote(text)}`.trim());
    default: {
      // Gateways and DeepSeek end a reply in these ways when their own server fails.
      const reason = /^(network_)?error$|^insufficient_system/.test(stop.other) ? "unavailable" : "server_error";
      return fail(reason, `${who} stopped before the end of its reply (${quote(stop.other)}).`);
    }
  }
}

function errorOf({ status = 0, headers = {} }: CallRecord, text: string, source: Source): Failed {
  const { who, url } = source;
  if (status >= 300 && status < 400) {
    const target = quote(headers.location ?? "another address");
    return fail("server_error", `${who} redirects to ${target}. If that is right, make it the endpoint.`);
  }
  const json = parsed(text);
  const body = records(json)[0] ?? fields(json);
  const error = fields(body.error);
  const detail = string(error.message) || string(body.error) || string(body.message) || text;
  const words = [string(error.type), string(error.code), string(error.status), detail].join(" ");
  const code = status >= 300 ? status : statusIn(error);
  const reason = code ? reasonOf(code, words) : (reasonInMessage(words) ?? "unavailable");
  const failure = fail(
    asServerAdvises(reason, headers),
    `${who} answered with an error (${code ? `HTTP ${code} ` : ""}from ${shown(url)}): ${quote(detail)}`,
  );
  if (reason === "auth")
    return withAdvice(failure, lacksCredit(words) ? "Add credit to its account, or raise its limit." : source.advice);
  const retryAfterMs = waitInHeaders(headers) ?? (reason === "llm_rate_limit" ? waitIn(error, detail) : undefined);
  return retryAfterMs === undefined ? failure : { ...failure, retryAfterMs };
}

function statusIn({ code, type }: Fields): number | undefined {
  return number(code) >= 400 && number(code) < 600 ? number(code) : STATUS_OF_TYPE[string(type)];
}

/** Applies the header `x-should-retry`, which OpenAI's and Anthropic's SDKs obey before the status. */
function asServerAdvises(reason: FailureReason, headers: Record<string, string>): FailureReason {
  const advice = headers["x-should-retry"];
  if (advice === "true" && reason === "server_error") return "unavailable";
  return advice === "false" && reason === "unavailable" ? "server_error" : reason;
}

/** Google names the wait in the error's details. */
function waitIn({ details }: Fields, message: string): number | undefined {
  const seconds = /"retryDelay":"([\d.]+)s"/.exec(written(details))?.[1];
  return resetInMessage(message, 0) ?? (seconds === undefined ? undefined : Number(seconds) * 1000);
}

/** The query is left out, since it may hold a signature. */
function shown({ origin, pathname }: URL): string {
  return origin + pathname;
}

function quote(text: string): string {
  return excerpt(text, 500);
}
