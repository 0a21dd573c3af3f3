// The one classification of what a server or an agent says about a failure. It is never given a model's reply.
//
//   unavailable      an outage, which passes by itself
//   llm_rate_limit   a limit, which is reset
//   auth             an account that needs a person: its key, its log-in or its credit
//   the others       a request that would fail again as it is
import type { FailureReason } from "../plan/plan.ts";
import { type Fields, number, string } from "./lenient-json.ts";

const OVERFLOW = /context[ _](length|window|size|limit)|(prompt|input) is too long|maximum number of tokens/i;
const FILTERED = /content[ _](filter|policy|management policy)|requires moderation/i;
const LIMITED = /rate[ _-]?limit|usage limit|quota|too many requests|exhausted/i;
const REFUSED =
  /api[ _-]?key|unauthori[sz]ed|authenticat|(log|sign)(ged|ned)?[ -]?in\b|missing environment variable|security token/i;
const DOWN =
  /overloaded|at capacity|high demand|unavailable|internal server error|bad gateway|disconnected|connection|fetch failed|timed out|\bECONN/i;

const NO_CREDIT =
  /credit balance|out of credits|insufficient[ _](balance|credits?|funds)|spend(ing)? (cap|limit)|billing[ _](error|hard|not[ _]active)|your specified [\w ]{0,20}usage limits|\blimit: 0\b/i;
/** OpenAI says this of an empty account. Google and Alibaba say the same of a limit that is reset within a minute. */
const NO_QUOTA = /insufficient_quota|check your plan and billing/i;
const QUOTA_IS_A_RATE = /google|RESOURCE_EXHAUSTED|aliyun|alibabacloud|retry in/i;

const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

/** Whether a message says that the account is out of credit, whatever its HTTP status. */
export function lacksCredit(words: string): boolean {
  return NO_CREDIT.test(words) || (NO_QUOTA.test(words) && !QUOTA_IS_A_RATE.test(words));
}

/** OpenAI and Groq report as a rate limit a request that is larger than all that they allow in a minute. */
function exceedsWholeLimit(words: string): boolean {
  const [, limit, requested] = /Limit (\d+), (?:Used \d+, )?Requested ~?(\d+)/.exec(words) ?? [];
  return Number(requested) > Number(limit);
}

/** Recognizes failures that waiting cannot fix. Vendors send these with statuses that otherwise mean "try again". */
function permanentReason(words: string): FailureReason | undefined {
  if (lacksCredit(words)) return "auth";
  return exceedsWholeLimit(words) ? "context_overflow" : undefined;
}

function reasonInRequest(words: string): FailureReason | undefined {
  if (OVERFLOW.test(words)) return "context_overflow";
  return FILTERED.test(words) ? "llm_content_filter" : undefined;
}

/** Classifies a failure that has no HTTP status. */
export function reasonInMessage(words: string): FailureReason | undefined {
  const reason = permanentReason(words) ?? reasonInRequest(words);
  if (reason) return reason;
  if (LIMITED.test(words)) return "llm_rate_limit";
  if (REFUSED.test(words)) return "auth";
  return DOWN.test(words) ? "unavailable" : undefined;
}

/** Whether OpenAI's and Anthropic's SDKs would retry this status. 501 is excluded, since it means "not implemented". */
function isTransient(status: number): boolean {
  return status === 408 || status === 409 || (status >= 500 && status !== 501);
}

/** Classifies a failure by its status, and by its message where the status is a generic 400 or 500. */
export function reasonOf(status: number, words = ""): FailureReason {
  const lasting = permanentReason(words);
  if (lasting) return lasting;
  if (status === 429) return "llm_rate_limit";
  if (status === 413) return "context_overflow";
  if (status === 401 || status === 402 || status === 407) return "auth";
  const own = reasonInRequest(words);
  if (own) return own;
  if (status === 403) return "auth";
  if (isTransient(status)) return LIMITED.test(words) ? "llm_rate_limit" : "unavailable";
  if (status === 400 && REFUSED.test(words)) return "auth";
  return LIMITED.test(words) ? "llm_rate_limit" : "server_error";
}

export function waitInHeaders(headers: Fields): number | undefined {
  const after = headers["retry-after"];
  const waits = [number(headers["retry-after-ms"]), number(after) * 1000, Date.parse(string(after)) - Date.now()];
  const ms = waits.find(Number.isFinite);
  return ms === undefined ? undefined : Math.max(0, Math.ceil(ms));
}

/**
 * Reads when a limit ends from text such as "retry in 44.5s", "reset after 1h2m" or "try again at Jan 5th, 2027 2:53
 * AM".
 */
export function resetInMessage(words: string, saidAt: number): number | undefined {
  const span = /(?:retry|try again|resets?) (?:in|after) ((?:\d+(?:\.\d+)? ?(?:ms|[dhms])[a-z]* ?)+)/i.exec(words)?.[1];
  if (span) {
    const parts = [
      ...span
        .toLowerCase()
        .replaceAll("milli", "ms")
        .matchAll(/([\d.]+) ?(ms|[dhms])/g),
    ];
    return parts.reduce((at, [, count, unit]) => at + Number(count) * (UNIT_MS[unit as string] as number), saidAt);
  }
  const [, day, clock] = /try again at (\w+ \d+\w\w, \d{4} )?(\d+:\d\d [AP]M)/.exec(words) ?? [];
  const at = Date.parse(`${day?.replace(/\w\w,/, "") ?? new Date(saidAt).toDateString()} ${clock}`);
  // A minute is added because the time has no seconds.
  return clock && Number.isFinite(at) ? at + 60_000 : undefined;
}
