import { type Duration, toMs } from "../../base/duration.ts";
import { PawlError } from "../../base/errors.ts";
import type { Limit, Limits } from "../state/limits.ts";
import { storedName } from "../state/names.ts";

export interface LimitOptions {
  /**
   * At most `limit` runs with this key, of any workflow, are under way at once. The others stay `pending` in line. A run
   * keeps its place while it sleeps or waits, until it stops.
   *
   * @example pawl.start(sync, input, { concurrency: { key: `sync ${customer}`, limit: 1 } })
   */
  concurrency?: { key: string; limit: number };
  /**
   * At most `limit` runs with this key, of any workflow, begin in any span of `period`. The others stay `pending` in line.
   *
   * @example pawl.start(mail, input, { rateLimit: { key: `mail ${customer}`, limit: 100, period: "1h" } })
   */
  rateLimit?: { key: string; limit: number; period: Duration };
}

/** Checks the options, and makes what a run stores of them. */
export function toLimits({ concurrency, rateLimit }: LimitOptions): Limits | null {
  const limits: Limits = {};
  if (concurrency !== undefined) limits.concurrency = toLimit("concurrency", concurrency);
  if (rateLimit !== undefined)
    limits.rate = { ...toLimit("rateLimit", rateLimit), periodMs: toPeriod(rateLimit.period) };
  return Object.keys(limits).length === 0 ? null : limits;
}

function toLimit(option: string, given: unknown): Limit {
  const { key, limit } = Object(given);
  if (typeof key !== "string" || key === "") throw invalid(`${option} needs a key, as text that is not empty`);
  if (!Number.isSafeInteger(limit) || limit < 1) throw invalid(`${option} needs a limit, as a whole number from 1`);
  return { key: storedName("A key", key), limit };
}

function toPeriod(period: Duration | undefined): number {
  const ms = toMs(period ?? 0);
  if (ms === 0 || ms > toMs("100 years")) throw invalid('rateLimit needs a period of 1ms to 100 years, such as "1m"');
  return ms;
}

function invalid(message: string): PawlError {
  return new PawlError("OPTION_INVALID", message);
}
