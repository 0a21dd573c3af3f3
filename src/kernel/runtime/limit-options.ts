import { type Duration, toMs } from "../../base/duration.ts";
import { PawlError } from "../../base/errors.ts";
import type { Limit, Limits } from "../state/limits.ts";
import { storedName } from "../state/names.ts";

/** Limits that are shared by all runs started with the same key. */
export interface LimitOptions {
  /**
   * Lets at most `limit` runs with this key, of any workflow, be in progress at once. The others stay `pending` until
   * it is their turn. A run counts toward the limit until it stops, even while it sleeps or waits.
   *
   * @example
   * await pawl.start(sync, input, { concurrency: { key: `sync ${customer}`, limit: 1 } });
   */
  concurrency?: { key: string; limit: number };
  /**
   * Lets at most `limit` runs with this key, of any workflow, begin in any span of `period`. The others stay `pending`
   * until it is their turn.
   *
   * @example
   * await pawl.start(mail, input, { rateLimit: { key: `mail ${customer}`, limit: 100, period: "1h" } });
   */
  rateLimit?: { key: string; limit: number; period: Duration };
}

/** Validates the options and converts them to the form that a run stores. */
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
