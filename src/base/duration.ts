import { PawlError } from "./errors.ts";

const DAY_MS = 86_400_000;
const UNITS: [spellings: RegExp, ms: number][] = [
  [/^(ms|msecs?|milliseconds?)$/, 1],
  [/^(s|secs?|seconds?)$/, 1000],
  [/^(m|mins?|minutes?)$/, 60_000],
  [/^(h|hrs?|hours?)$/, 3_600_000],
  [/^(d|days?)$/, DAY_MS],
  [/^(w|weeks?)$/, 7 * DAY_MS],
  [/^(mo|months?)$/, (365.25 / 12) * DAY_MS],
  [/^(y|yrs?|years?)$/, 365.25 * DAY_MS],
];
const PART = /(\d*\.\d+|\d+) *([a-z]+) */gy;

/** A length of time, as a number of milliseconds or as text such as `30s`, `1h30m` and `2 days`. */
export type Duration = number | string;

/** Returns the duration in milliseconds, or undefined when it is not one. */
export function parseDuration(duration: Duration): number | undefined {
  if (typeof duration === "number") return Number.isFinite(duration) && duration >= 0 ? Math.ceil(duration) : undefined;
  const text = String(duration).trim().toLowerCase();
  if (/^\d+(\.\d+)?$/.test(text)) return parseDuration(Number(text));
  let total = 0;
  const rest = text.replace(PART, (_part, amount: string, unit: string) => {
    total += Number(amount) * (UNITS.find(([spellings]) => spellings.test(unit))?.[1] ?? Number.NaN);
    return "";
  });
  return text !== "" && rest === "" && Number.isFinite(total) ? Math.round(total) : undefined;
}

/** Formats a duration for people, in at most two units: `850ms`, `4.2s`, `1h30m`. */
export function formatDuration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)}ms`;
  if (ms < 59_950) return `${Math.round(ms / 100) / 10}s`;
  const pair = (count: number, per: number, large: string, small: string): string =>
    `${Math.floor(count / per)}${large}${count % per === 0 ? "" : `${count % per}${small}`}`;
  const seconds = Math.round(ms / 1000);
  if (seconds < 3600) return pair(seconds, 60, "m", "s");
  if (seconds < 86_400) return pair(Math.floor(seconds / 60), 60, "h", "m");
  return pair(Math.floor(seconds / 3600), 24, "d", "h");
}

/** Converts a duration to milliseconds, and throws `DURATION_INVALID` if it is not one. */
export function toMs(duration: Duration): number {
  const ms = parseDuration(duration);
  if (ms !== undefined) return ms;
  throw new PawlError("DURATION_INVALID", `${JSON.stringify(duration)} is not a duration`, {
    hint: 'Give milliseconds, or text such as "30s" or "1h30m".',
  });
}
