import { NonRetryableError, type Usage } from "../../kernel/index.ts";
import type { Budget } from "../../plan/plan.ts";
import type { BudgetTerms, Raise } from "../input.ts";
import { Estimates, SPENT_BY_ENGINES } from "./estimates.ts";

export const BUDGET_EXCEEDED = "BUDGET_EXCEEDED";

/** Each amount that can be limited, with its key in a plan's budget and in a workflow's. */
const LIMITS = {
  tokens: ["maxTokens", "max_tokens"],
  costUsd: ["maxCostUsd", "max_cost_usd"],
  units: ["maxUnits", "max_units"],
} as const;

export type Amount = keyof typeof LIMITS;

const AMOUNTS = Object.keys(LIMITS) as Amount[];
/** The usage fields that hold the estimates for interrupted model calls, based on their length. */
const ESTIMATED = { tokens: "estimatedTokens", costUsd: "estimatedCostUsd" } as const;
/** `estimated` is the number of interrupted model calls. */
const TALLIED = [...AMOUNTS, "estimated", ...Object.values(ESTIMATED)] as const;

/** For each amount, the usage field that counts the attempts which did not report it, and the text of the error. */
const UNKNOWN = {
  tokens: ["uncounted", "how many tokens it used", "Use an engine that reports its usage, or limit max_units instead."],
  costUsd: [
    "unpriced",
    "what its work cost",
    "State the engine's prices in the configuration, or limit max_tokens or max_units instead.",
  ],
} as const;

interface Account {
  budget: Budget;
  path: string[];
  raises: Raise[];
  used: Usage;
  parent: Ledger | undefined;
}

/** Work in flight, for which part of the budget is reserved. */
export interface Reservation {
  /** The key of the work's cost estimate. Work that uses no engine has none. */
  kind?: string;
  /** The number of units that the work counts as from its start. */
  units: number;
  /** The most units that a queued child workflow can run. It does not ask before each one. */
  mostUnits?: number;
  /** Another process does the work and records its usage. */
  isQueued?: boolean;
  /** The work may use the budget that is reserved for judges. */
  isJudge?: boolean;
  /** Returns the usage so far. */
  spent(): Usage;
}

/** Budget that is reserved for a judge which has not started yet. */
export interface JudgeReservation {
  kind: string;
  /** Called when only reservations for judges keep other work from starting. */
  startEarly?(): void;
}

/**
 * Tracks the usage of a run and its descendants, including work in flight, against its own and its ancestors' budgets.
 */
export class Ledger {
  /** The whole tree shares one set of estimates. */
  readonly estimates: Estimates;
  readonly #budget: Budget = {};
  readonly #path: string[];
  readonly #chain: Ledger[];
  readonly #tally = { units: 0, tokens: 0, costUsd: 0, estimated: 0, estimatedTokens: 0, estimatedCostUsd: 0 };
  readonly #reservations = new Set<Reservation>();
  readonly #judgeReservations = new Set<JudgeReservation>();
  readonly #agents = new Set<AbortController>();
  readonly #usedBefore: Usage;
  #waiting: (() => void)[] = [];
  #unreported: keyof typeof UNKNOWN | undefined;

  constructor({ budget, path, raises, used, parent }: Account) {
    for (const given of [budget, ...raises.filter((raise) => raise.path.join("/") === path.join("/"))])
      for (const [key] of Object.values(LIMITS)) this.#budget[key] = given[key] ?? this.#budget[key];
    for (const each of TALLIED) this.#tally[each] = used[each] ?? 0;
    this.estimates = parent?.estimates ?? new Estimates();
    this.#path = path;
    this.#usedBefore = used;
    this.#chain = parent ? [this, ...parent.#chain] : [this];
  }

  get isLimited(): boolean {
    return this.#limited.length > 0;
  }

  get callsCutShort(): number {
    return this.#tally.estimated;
  }

  /** Exports the limited budgets so that another process can rebuild them. Other work's reservations count as used. */
  accountsFor(own: Reservation): BudgetTerms["accounts"] {
    return this.#limited.reverse().map((ledger) => {
      const taken = AMOUNTS.map((amount) => {
        const reserved = ledger.#reserved(amount, own);
        return [amount, ledger.#used(amount) + (Number.isFinite(reserved) ? reserved : 0)];
      });
      return { path: ledger.#path, budget: ledger.#budget, used: Object.fromEntries(taken) };
    });
  }

  /** The dollars that are left, shared evenly among the agents in flight. */
  get costShare(): number {
    const left = (ledger: Ledger): number => ledger.#limit("costUsd") - ledger.#used("costUsd");
    return Math.min(...this.#chain.map((ledger) => left(ledger) / Math.max(1, ledger.#agents.size)));
  }

  /** Throws when one of these amounts is spent. */
  check(amounts: readonly Amount[]): void {
    for (const ledger of this.#chain) {
      const spent = amounts.find((amount) => ledger.#used(amount) >= ledger.#limit(amount));
      if (spent) throw ledger.#spentError(spent);
      if (ledger.#unreported && amounts.includes(ledger.#unreported)) throw ledger.#unreportedError(ledger.#unreported);
    }
  }

  /** Returns undefined if the budgets have room for this work. Otherwise the promise resolves when other work ends. */
  whenRoom(work: Reservation, amounts: readonly Amount[]): Promise<void> | undefined {
    const full = this.#chain.find((ledger) => amounts.some((amount) => !ledger.#hasRoom(work, amount)));
    if (!full) return undefined;
    const room = new Promise<void>((resolve) => full.#waiting.push(resolve));
    if (full.#reservations.size === 0) for (const reservation of full.#judgeReservations) reservation.startEarly?.();
    return room;
  }

  /** Reserves budget for this work, until the returned function is called. */
  reserve(work: Reservation): () => void {
    for (const ledger of this.#chain) ledger.#reservations.add(work);
    return () => {
      for (const ledger of this.#chain) ledger.#reservations.delete(work);
      this.wake();
    };
  }

  /** Reserves budget for a judge that has not started yet, until the returned function is called. */
  reserveForJudge(reservation: JudgeReservation): () => void {
    for (const ledger of this.#chain) ledger.#judgeReservations.add(reservation);
    return () => {
      for (const ledger of this.#chain) ledger.#judgeReservations.delete(reservation);
      this.wake();
    };
  }

  /** Makes all work that is waiting for budget ask again. */
  wake(): void {
    for (const ledger of this.#chain) for (const wake of ledger.#waiting.splice(0)) wake();
  }

  /**
   * Adds usage. Exceeding a limit on tokens or cost aborts the agents under it, which could otherwise run without end.
   */
  add(usage: Usage): void {
    for (const ledger of this.#chain) {
      for (const each of TALLIED) ledger.#tally[each] += usage[each] ?? 0;
      const past = SPENT_BY_ENGINES.find((amount) => ledger.#used(amount) > ledger.#limit(amount));
      if (past) for (const agent of ledger.#agents) agent.abort(ledger.#spentError(past));
    }
  }

  /** Adds the usage that other processes have recorded. */
  catchUp(recorded: Usage): void {
    const here = [...this.#reservations].filter(({ isQueued }) => !isQueued);
    const news = TALLIED.map((each) => {
      const unrecorded = here.reduce(
        (sum, work) => sum + (each === "units" ? work.units : (work.spent()[each] ?? 0)),
        0,
      );
      return [each, Math.max(0, (recorded[each] ?? 0) + unrecorded - this.#tally[each])];
    });
    this.add(Object.fromEntries(news));
    this.noteUnknown(recorded, this.#usedBefore);
  }

  /**
   * Notes that a limited amount went unreported, so that `check` fails. The limit could otherwise never be enforced.
   */
  noteUnknown(usage: Usage, before: Usage = {}): void {
    const unknown = SPENT_BY_ENGINES.filter((each) => (usage[UNKNOWN[each][0]] ?? 0) > (before[UNKNOWN[each][0]] ?? 0));
    for (const ledger of this.#chain)
      ledger.#unreported ??= unknown.find((each) => Number.isFinite(ledger.#limit(each)));
  }

  /** Lets the budgets abort this agent, until the returned function is called. */
  guard(agent: AbortController): () => void {
    for (const ledger of this.#chain) ledger.#agents.add(agent);
    return () => {
      for (const ledger of this.#chain) ledger.#agents.delete(agent);
    };
  }

  get #limited(): Ledger[] {
    return this.#chain.filter((ledger) => AMOUNTS.some((amount) => Number.isFinite(ledger.#limit(amount))));
  }

  #limit(amount: Amount): number {
    return this.#budget[LIMITS[amount][0]] ?? Number.POSITIVE_INFINITY;
  }

  #used(amount: Amount): number {
    if (amount === "units") return this.#tally.units;
    const asWholeUnits = this.#tally.estimated * (this.estimates.highest(amount) ?? 0);
    return this.#tally[amount] + Math.max(asWholeUnits, this.#tally[ESTIMATED[amount]]);
  }

  /**
   * The expected total usage of this work. The cost of a single unit is not used as an estimate for a child workflow.
   */
  #estimate({ kind, mostUnits }: Pick<Reservation, "kind" | "mostUnits">, amount: Amount): number | undefined {
    if (amount === "units") return mostUnits ?? 0;
    if (kind === undefined) return 0;
    return this.estimates.of(kind, amount) ?? (mostUnits === undefined ? this.estimates.highest(amount) : undefined);
  }

  /** How much more the work is expected to use. Without an estimate, it reserves all that is left. */
  #expected(work: Reservation, amount: Amount): number {
    return Math.max(0, (this.#estimate(work, amount) ?? Number.POSITIVE_INFINITY) - (work.spent()[amount] ?? 0));
  }

  #reserved(amount: Amount, except: Reservation): number {
    const others = [...this.#reservations].filter((work) => work !== except);
    const judgeReservations = except.isJudge ? [] : [...this.#judgeReservations];
    const inFlight = others.reduce((sum, work) => sum + this.#expected(work, amount), 0);
    return judgeReservations.reduce((sum, reservation) => sum + (this.#estimate(reservation, amount) ?? 0), inFlight);
  }

  /** A unit may start while any budget is left. A queued child must fit entirely, unless nothing else is reserved. */
  #hasRoom(work: Reservation, amount: Amount): boolean {
    const left = this.#limit(amount) - this.#used(amount);
    if (!Number.isFinite(left)) return true;
    if (amount !== "units" && work.kind === undefined) return true;
    const isUnknown = amount !== "units" && this.estimates.of(work.kind as string, amount) === undefined;
    if (isUnknown && [...this.#reservations].some(({ kind }) => kind === work.kind)) return false;
    const reserved = this.#reserved(amount, work);
    const needed = work.mostUnits === undefined ? 0 : this.#expected(work, amount);
    return reserved === 0 || (reserved < left && reserved + needed <= left);
  }

  get #title(): string {
    return this.#path.length === 0 ? "The budget" : `The budget of the child workflow at ${this.#path.join("/")}`;
  }

  #spentError(kind: Amount): NonRetryableError {
    const used = this.#used(kind);
    const amount = kind === "costUsd" ? `$${Number(used.toFixed(6))}` : `${used} ${kind}`;
    const guessed = used > this.#tally[kind] ? ", with an estimate for each call that was cut short" : "";
    const message = `${this.#title} is spent: ${amount} used${guessed}, and ${LIMITS[kind][1]} is ${this.#limit(kind)}`;
    return new NonRetryableError(message, {
      code: BUDGET_EXCEEDED,
      details: { budget: { path: this.#path, kind, used } },
    });
  }

  #unreportedError(amount: keyof typeof UNKNOWN): NonRetryableError {
    const [, what, advice] = UNKNOWN[amount];
    const wasCutShort = this.#tally.estimated > (this.#usedBefore.estimated ?? 0);
    const why = wasCutShort ? "a call was cut short before its engine said" : "an engine did not say";
    return new NonRetryableError(`${this.#title} cannot be enforced: ${why} ${what}`, {
      code: BUDGET_EXCEEDED,
      hint: wasCutShort ? "Resume to continue anyway." : `${advice} Then use \`pawl rerun\`.`,
    });
  }
}

/** The amounts that must have budget left for work that counts as this many units. */
export function amountsFor(units: number): readonly Amount[] {
  return units > 0 ? AMOUNTS : SPENT_BY_ENGINES;
}

export function usageSince(before: Usage, now: Usage): Usage {
  return Object.fromEntries(Object.entries(now).map(([each, amount]) => [each, amount - (before[each] ?? 0)]));
}
