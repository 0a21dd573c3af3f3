// Limits on the runs that share a key. A run stays pending until it holds a permit of each of its limits, and permits are
// handed out in permits.ts.

/** In the order in which a run gets them, so that its turn under a rate is not used up while it waits for a place. */
export const LIMIT_KINDS = ["concurrency", "rate"] as const;

export type LimitKind = (typeof LIMIT_KINDS)[number];

/** One limit of a run, and how far the run has come with it. */
export interface Limit {
  key: string;
  limit: number;
  /** Of a rate: for how long after the run begins its permit cannot be used by another. */
  periodMs?: number;
  /** Absent until the run is due, and again once it has stopped. */
  state?: "waiting" | "held";
  /** When a permit that is held may be used. A rate's permit is handed on before its period is over. */
  notBefore?: number;
}

export type Limits = Partial<Record<LimitKind, Limit>>;

type Limited = { limits: Limits | null };

export function limitsOf({ limits }: Limited): Limit[] {
  return limits === null ? [] : Object.values(limits);
}

/** Whether its limits let a run begin at this time. */
export function isAdmitted(run: Limited, now: number): boolean {
  return limitsOf(run).every(({ state, notBefore }) => state === "held" && (notBefore as number) <= now);
}
