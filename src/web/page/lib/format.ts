import { formatDuration } from "../../../base/duration.ts";
import type { RunRow, Spend } from "../../../runs/index.ts";

const whole = new Intl.NumberFormat("en");
const short = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
const relative = new Intl.RelativeTimeFormat("en", { style: "short" });
const SPANS = [
  ["day", 86_400_000],
  ["hour", 3_600_000],
  ["minute", 60_000],
] as const;

export const number = (amount: number): string => whole.format(amount);

export const count = (amount: number, noun: string): string => `${number(amount)} ${noun}${amount === 1 ? "" : "s"}`;

export const duration = (ms: number): string => formatDuration(Math.max(0, ms));

export const tokens = ({ tokens: used }: Spend): string => (used === 0 ? "–" : short.format(used));

export function cost({ costUsd }: Spend): string {
  if (costUsd === null) return "unknown";
  return costUsd === 0 ? "–" : `$${costUsd.toFixed(costUsd < 0.1 ? 4 : 2)}`;
}

/** Formats usage as in `12.4K tokens · $0.31`. The text is empty for work that used no engine. */
export function spend(usage: Spend): string {
  return facts(usage.tokens > 0 && `${tokens(usage)} tokens`, Boolean(usage.costUsd) && cost(usage));
}

export function facts(...parts: (string | false | undefined)[]): string {
  return parts.filter(Boolean).join(" · ");
}

export function ago(time: string, now: number): string {
  const ms = now - Date.parse(time);
  const [unit, size] = SPANS.find(([, each]) => ms >= each) ?? [];
  return unit && size ? relative.format(-Math.floor(ms / size), unit) : "just now";
}

export const moment = (time: string | number): string => new Date(time).toLocaleString();

export const folderName = (path: string): string => path.split(/[/\\]/).findLast(Boolean) ?? path;

/** Returns the end of a project's path, with as many folders as it takes to tell it from the others. */
export function projectName(path: string, others: string[]): string {
  const endOf = (each: string, length: number): string => each.split(/[/\\]/).filter(Boolean).slice(-length).join("/");
  for (let length = 1; length < path.length; length++) {
    const name = endOf(path, length);
    if (!others.some((other) => other !== path && endOf(other, length) === name)) return name || path;
  }
  return path;
}

const dayAndTime = new Intl.DateTimeFormat(undefined, {
  month: "short",
  day: "numeric",
  hour: "numeric",
  minute: "2-digit",
});

export const shortMoment = (time: string | number): string => dayAndTime.format(new Date(time));

export const isGoing = (status: string): boolean => ["pending", "running", "waiting"].includes(status);

export function elapsed({ status, createdAt, updatedAt }: RunRow, now: number): string {
  return duration((isGoing(status) ? now : Date.parse(updatedAt)) - Date.parse(createdAt));
}
