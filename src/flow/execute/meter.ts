import type { Usage } from "../../kernel/index.ts";
import type { Spend } from "../../process/unit.ts";
import { type Ledger, usageSince } from "../limits/budget.ts";
import { SPENT_BY_ENGINES } from "../limits/estimates.ts";

/** An estimate from a call's length misses hidden reasoning, so a budget relies on no more than this many. */
const MOST_CALLS_OF_UNKNOWN_COST = 3;

/** What one attempt on an engine has spent, kept in the ledger as it grows. */
export class Meter {
  readonly #ledger: Ledger;
  /** An agent's earlier calls are counted as it works, so little is missed when its last one is cut short. */
  readonly #isModelCall: boolean;
  #spend: Spend = {};
  #isUntold = false;

  constructor(ledger: Ledger, isModelCall = false) {
    this.#ledger = ledger;
    this.#isModelCall = isModelCall;
  }

  /**
   * `unpriced` and `uncounted` count the attempts whose cost or tokens are unknown, and `cutShort` the calls that ended
   * before they were counted. With no answer and no such call, nothing was used.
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
    if (this.#isUntold) return { ...known, uncounted: 1, ...((!costUsd || cutShort) && { unpriced: 1 }) };
    return costUsd === undefined && tokens > 0 ? { ...known, unpriced: 1 } : known;
  }

  /** Takes the attempt's total so far. */
  read({ tokens, costUsd, cutShort, estimate, isUncounted }: Spend): void {
    const before = this.usage;
    this.#spend = { tokens, costUsd, cutShort, estimate, isUncounted };
    this.#ledger.add(usageSince(before, this.usage));
  }

  /** The attempt has come to its own end, and shows what work of this kind costs. A result cannot have been free. */
  ended(kind: string | undefined, hasResult: boolean): void {
    const { estimates } = this.#ledger;
    const { tokens = 0, cutShort, isUncounted } = this.#spend;
    const isPartial = this.#isModelCall && cutShort !== undefined && !(hasResult && tokens > 0);
    if (kind !== undefined && !isPartial) estimates.learn(kind, this.usage);
    // A call that was cut short is charged as another unit was, and cannot be charged at all before there is one.
    this.#isUntold = isPartial ? estimates.dearest("tokens") === undefined : hasResult && tokens === 0;
    if (hasResult || isPartial || isUncounted) this.#ledger.noteUnknown(this.usage);
  }

  /** The attempt's engine has failed. Throws when a budget cannot let it be asked again, for want of any known cost. */
  interrupted(): void {
    const ledger = this.#ledger;
    const isBlind =
      ledger.estimates.dearest("tokens") === undefined && ledger.callsCutShort >= MOST_CALLS_OF_UNKNOWN_COST;
    if (!this.#isModelCall || !this.#spend.cutShort || !isBlind) return;
    this.#isUntold = true;
    ledger.noteUnknown(this.usage);
    ledger.check(SPENT_BY_ENGINES);
  }
}
