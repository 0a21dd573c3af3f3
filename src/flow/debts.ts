// A step that was rejected or cut short has left work in the files that no gate has accepted. A rerun must still answer
// for it, whether or not it may copy anything, and however many reruns have stopped since.
import type { Json } from "../base/json.ts";
import { formatName, parseName, type UnitName } from "./names.ts";
import type { Past } from "./past.ts";

export interface Debt {
  /** It was a round of a loop, and may be what makes `until` pass. */
  isRound: boolean;
  /** The folder before that work, from which a judge or a person must be shown the changes. */
  base?: () => Promise<Json>;
}

/** Those of one run of a tree. */
export class Debts {
  /** For the whole tree, by the way from its root to the step. */
  readonly #all: Map<string, Debt>;
  readonly #way: string;

  constructor(all: Map<string, Debt> = new Map(), way = "") {
    this.#all = all;
    this.#way = way;
  }

  static async after(past: Past): Promise<Debts> {
    const older = await past.older();
    const debts = older ? await Debts.after(older) : new Debts();
    debts.#takeIn(past);
    return debts;
  }

  of(step: string): Debt | undefined {
    return this.#all.get(this.#way + step);
  }

  /** Those of a child. Its round is left out, since a loop that starts anew counts from 1. */
  below({ step, index }: UnitName): Debts {
    return new Debts(this.#all, `${this.#way}${formatName({ step, index })}/`);
  }

  #takeIn(past: Past): void {
    for (const [name, child] of past.children) this.below(parseName(name) as UnitName).#takeIn(child.past);
    for (const step of past.plan.steps) {
      const isRound = [...past.openRounds].some((name) => parseName(name)?.step === step.id);
      const base = past.lastBase(step.id) ?? this.of(step.id)?.base;
      const isLoop = step.kind === "unit" && step.repeat !== undefined;
      if (past.passed.has(step.id)) this.#all.delete(this.#way + step.id);
      else if (isLoop ? isRound : base) this.#all.set(this.#way + step.id, { isRound, base });
    }
  }
}
