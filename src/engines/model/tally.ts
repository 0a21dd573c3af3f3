import type { Prices } from "../../plan/plan.ts";
import type { CallRecord } from "../../process/call.ts";
import type { Spend } from "../../process/unit.ts";
import { addUsage, spendOf, type Usage, usageOf } from "../usage.ts";

const BYTES_PER_TOKEN = 4;

export function estimateTokens(bytes: number): number {
  return Math.ceil(bytes / BYTES_PER_TOKEN);
}

/** What a call has probably used beyond what its server reported. */
function unreportedPart({ bytes, usage = usageOf({}) }: CallRecord): Usage {
  const isInputTold = usage.input + usage.cacheRead + usage.cacheWrite > 0;
  return usageOf({
    input: isInputTold ? 0 : estimateTokens(bytes?.sent ?? 0),
    output: Math.max(0, estimateTokens(bytes?.received ?? 0) - usage.output),
  });
}

/** What the calls of one attempt have used. */
export class CallTally {
  readonly #prices: Prices | undefined;
  readonly #reported: Usage[] = [];
  readonly #cutShort: Usage[] = [];
  #isUncounted = false;

  constructor(prices: Prices | undefined) {
    this.#prices = prices;
  }

  /** The usage that the server has reported. */
  get usage(): Usage {
    return addUsage(this.#reported);
  }

  get spend(): Spend {
    const cutShort = this.#cutShort.length;
    return {
      ...(this.#reported.length > 0 && spendOf(this.usage, this.#prices)),
      ...(cutShort > 0 && { cutShort, estimate: spendOf(addUsage(this.#cutShort), this.#prices) }),
      ...(this.#isUncounted && { isUncounted: true }),
    };
  }

  /** A call whose supervisor was lost has left no record, and may have been answered all the same. */
  add(record: CallRecord = { isCutShort: true }): void {
    if (record.usage) this.#reported.push(record.usage);
    if (record.isCutShort) this.#cutShort.push(unreportedPart(record));
    else if (record.stop && !record.usage) this.#isUncounted = true;
  }
}
