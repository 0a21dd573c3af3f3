// Readers for what a server or a CLI says about a failure. They are never given a model's reply.
import type { FailureReason } from "../../plan/plan.ts";
import { type Fields, number, string } from "./loose.ts";

const WORDS: [RegExp, FailureReason][] = [
  [/context[ _](length|window|size|limit)|(prompt|input) is too long|maximum number of tokens/i, "context_overflow"],
  [/content[ _](filter|policy|management policy)/i, "llm_content_filter"],
  [/rate[ _-]?limit|usage limit|quota|too many requests|exhausted|overloaded|at capacity/i, "llm_rate_limit"],
  [/api[ _-]?key|unauthori[sz]ed|authenticat|(log|sign)(ged|ned)?[ -]?in\b|missing environment variable/i, "auth"],
];

const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

export function reasonForStatus(status: number): FailureReason {
  if (status === 401 || status === 402 || status === 403) return "auth";
  if (status === 413) return "context_overflow";
  // 529 is Anthropic's word for an overload, which also passes if all callers hold back.
  return status === 429 || status === 529 ? "llm_rate_limit" : "server_error";
}

export function reasonInWords(words: string): FailureReason | undefined {
  return WORDS.find(([pattern]) => pattern.test(words))?.[1];
}

/** The status decides where it can. Servers give a plain 400 or 500 for many things, and name them only in words. */
export function reasonOf(status: number, words: string): FailureReason {
  const reason = reasonForStatus(status);
  if (reason !== "server_error") return reason;
  const named = reasonInWords(words);
  return named === undefined || (named === "auth" && status !== 400) ? reason : named;
}

export function waitInHeaders(headers: Fields): number | undefined {
  const after = headers["retry-after"];
  const waits = [number(headers["retry-after-ms"]), number(after) * 1000, Date.parse(string(after)) - Date.now()];
  const ms = waits.find(Number.isFinite);
  return ms === undefined ? undefined : Math.max(0, Math.ceil(ms));
}

/** When a limit ends, by words such as "retry in 44.5s", "reset after 1h2m" or "try again at Jan 5th, 2027 2:53 AM". */
export function resetInWords(words: string, saidAt: number): number | undefined {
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
  // The clock leaves out the seconds.
  return clock && Number.isFinite(at) ? at + 60_000 : undefined;
}
