import { fingerprint } from "../base/json.ts";
import type { Job } from "./job.ts";
import { formatName } from "./names.ts";
import type { Past } from "./past.ts";

/**
 * What a rerun takes from a loop's earlier rounds. The files already hold the work of them all, so `until` would pass
 * before the first. While the unit is the same they are therefore kept, and the loop goes on after them.
 */
export class PastRounds {
  readonly #job: Job;
  readonly #past: Past | undefined;

  /** `firstKey` is that of the check before the first round. */
  constructor(job: Job, firstKey: unknown) {
    const past = job.reuse?.past;
    this.#job = job;
    this.#past = past?.result(this.#name(1, "until"), fingerprint(firstKey)) && past;
  }

  /** Whether the round has a result. */
  keeps(round: number): boolean {
    return this.#has(round) || this.#has(round, "done");
  }

  wentPast(round: number): boolean {
    return this.#has(round + 1, "until");
  }

  /** The work of a round that failed or was rejected may be what makes `until` pass, so that round is done again. */
  owes(round: number): boolean {
    if (this.#past) return this.#past.openRounds.has(this.#name(round, undefined));
    return round === 1 && this.#job.scope.debts?.of(this.#job.step.id)?.isRound === true;
  }

  /** What `until` need not be asked again: that a round is due, or that an untouched loop ended here. */
  verdictBefore(round: number): { passed: boolean } | undefined {
    if (this.keeps(round) || this.owes(round)) return { passed: false };
    const { reuse, step } = this.#job;
    return this.#past?.sound.has(step.id) && !reuse?.reaches ? { passed: true } : undefined;
  }

  #has(round: number, part?: string): boolean {
    return this.#past?.hasResult(this.#name(round, part)) === true;
  }

  #name(round: number, part: string | undefined): string {
    return formatName({ ...this.#job.lane.name, round, part });
  }
}
