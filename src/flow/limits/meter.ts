import type { Usage } from "../../kernel/index.ts";
import type { Spend } from "../../process/unit.ts";
import { type Ledger, usageSince } from "./budget.ts";
import { SPENT_BY_ENGINES } from "./estimates.ts";

/** An estimate from a call's length misses hidden reasoning, so a budget relies on at most this many estimates. */
const MOST_CALLS_OF_UNKNOWN_COST = 3;

/** Tracks the usage of one attempt on an engine, and adds it to the ledger as it grows. */
export class Meter {
  readonly #ledger: Ledger;
  /** Only model calls are estimated. An agent reports usage as it works, so little is missed when it is interrupted. */
  readonly #isModelCall: boolean;
  #spend: Spend = {};
  #isUnreported = false;

  constructor(ledger: Ledger, isModelCall = false) {
    this.#ledger = ledger;
    this.#isModelCall = isModelCall;
  }

  /**
   * In the result, `unpriced` and `uncounted` count the attempts whose cost or tokens are unknown, and `cutShort`
   * counts the calls that ended before they reported usage. An attempt with no answer and no such call used nothing.
   */
  get usage(): Usage {
    const { tokens = 0, costUsd, cutShort, estimate, isUncounted } = this.#spend;
    const guess = {
      estimated: cutShort,
      estimatedTokens: estimate?.tokens ?? 0,
      estimatedCostUsd: estimate?.costUsd ?? 0,
    };
    const cut = cutShort ? { cutShort, ...(this.#isModelCall && guess) } : {};
    const known = { ...(tokens > 0 && { tokens }), ...(costUsd && { costUsd }), ...cut } as Usage;
    if (isUncounted) return { ...known, uncounted: 1, unpriced: 1 };
    if (this.#isUnreported) return { ...known, uncounted: 1, ...((!costUsd || cutShort) && { unpriced: 1 }) };
    return costUsd === undefined && tokens > 0 ? { ...known, unpriced: 1 } : known;
  }

  /** Updates the meter with the attempt's total so far. */
  read({ tokens, costUsd, cutShort, estimate, isUncounted }: Spend): void {
    const before = this.usage;
    this.#spend = { tokens, costUsd, cutShort, estimate, isUncounted };
    this.#ledger.add(usageSince(before, this.usage));
  }

  /** Learns from a finished attempt what this kind of work costs. A result with no tokens means unreported usage. */
  ended(kind: string | undefined, hasResult: boolean): void {
    const { estimates } = this.#ledger;
    const { tokens = 0, cutShort, isUncounted } = this.#spend;
    const isPartial = this.#isModelCall && cutShort !== undefined && !(hasResult && tokens > 0);
    if (kind !== undefined && !isPartial) estimates.learn(kind, this.usage);
    // An interrupted call is charged like an earlier unit, so its cost is unknown until one unit has finished.
    this.#isUnreported = isPartial ? estimates.highest("tokens") === undefined : hasResult && tokens === 0;
    if (hasResult || isPartial || isUncounted) this.#ledger.noteUnknown(this.usage);
  }

  /** Handles a failure of the engine. Throws if a budget cannot allow another call, because no cost is known yet. */
  interrupted(): void {
    const ledger = this.#ledger;
    const hasNoEstimate =
      ledger.estimates.highest("tokens") === undefined && ledger.callsCutShort >= MOST_CALLS_OF_UNKNOWN_COST;
    if (!this.#isModelCall || !this.#spend.cutShort || !hasNoEstimate) return;
    this.#isUnreported = true;
    ledger.noteUnknown(this.usage);
    ledger.check(SPENT_BY_ENGINES);
  }
}
