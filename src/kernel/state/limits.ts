// Limits on the runs that share a key. A run stays pending until it holds a permit of each of its limits, and permits are
// handed out in permits.ts.

/** A run acquires its limits in this order, so that it does not use up a rate permit while it waits for concurrency. */
export const LIMIT_KINDS = ["concurrency", "rate"] as const;

export type LimitKind = (typeof LIMIT_KINDS)[number];

/** One limit of a run, and whether the run holds its permit. */
export interface Limit {
  key: string;
  limit: number;
  /** For a rate limit, how long after the run begins its permit stays unavailable to other runs. */
  periodMs?: number;
  /** The state is absent until the run is due, and again once it has stopped. */
  state?: "waiting" | "held";
  /** When a held permit becomes usable. A rate permit may be granted before its previous period is over. */
  notBefore?: number;
}

export type Limits = Partial<Record<LimitKind, Limit>>;

type Limited = { limits: Limits | null };

export function limitsOf({ limits }: Limited): Limit[] {
  return limits === null ? [] : Object.values(limits);
}

/** Whether a run's limits let it begin at this time. */
export function isAdmitted(run: Limited, now: number): boolean {
  return limitsOf(run).every(({ state, notBefore }) => state === "held" && (notBefore as number) <= now);
}
