// Converts the kernel's values to the form that views use.
import type { Failure, Usage } from "../kernel/index.ts";
import type { ErrorView, Spend, WaitView } from "./types.ts";

export function errorView({ code = "FAILED", message, hint, details }: Failure): ErrorView {
  return { code, message, hint, tail: (details?.tail as string | undefined) || undefined };
}

export function timeView(ms: number): string {
  return new Date(ms).toISOString();
}

export function waitView({ until, ...rest }: Omit<WaitView, "until"> & { until?: number }): WaitView {
  return { ...rest, until: until === undefined ? undefined : timeView(until) };
}

export function spendOf({ units = 0, tokens = 0, costUsd = 0, unpriced, cutShort }: Usage = {}): Spend {
  return {
    units,
    tokens,
    costUsd: unpriced || cutShort ? null : Number(costUsd.toFixed(9)),
    ...(cutShort && { cutShort }),
  };
}

/** Returns the map items that enclose a child run: those that enclose its parent, plus its own. */
export function withinItem(above: string[] | undefined, item: string | undefined): string[] | undefined {
  return item === undefined ? above : [...(above ?? []), item];
}
