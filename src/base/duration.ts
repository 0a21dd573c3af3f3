const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000, w: 604_800_000 };
const PART = /(\d+(?:\.\d+)?) *(ms|[smhdw]) */g;

/** Milliseconds, or text such as `30s` and `1h30m`. */
export type Duration = number | string;

/** The duration in milliseconds, or undefined when it is not one. */
export function parseDuration(duration: Duration): number | undefined {
  if (typeof duration === "number") return Number.isFinite(duration) && duration >= 0 ? Math.ceil(duration) : undefined;
  const text = duration.trim();
  if (/^\d+$/.test(text)) return Number(text);
  let total = 0;
  const rest = text.replace(PART, (_part, amount: string, unit: string) => {
    total += Number(amount) * (UNIT_MS[unit] as number);
    return "";
  });
  return text !== "" && rest === "" ? Math.round(total) : undefined;
}

/** A duration for people, in at most two units: `850ms`, `4.2s`, `1h30m`. */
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
