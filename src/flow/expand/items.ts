import { asText, isObject, type Json } from "../../base/json.ts";
import { toFailure } from "../../kernel/index.ts";
import type { MapStep } from "../../plan/plan.ts";
import type { Comparison } from "../../workspace/types.ts";
import { type Subject, subjectOf } from "../check/checks.ts";
import { Tries } from "../check/gate.ts";
import { combine, isAbandoned, isBlocked, within } from "../errors.ts";
import { isEnginesFault } from "../execute/interruptions.ts";
import { runUnit } from "../execute/unit.ts";
import type { Job, Lane } from "../job.ts";
import type { Rest } from "../limits/rest.ts";
import { offerEarlyCheck, releaseVerdict } from "../limits/verdicts.ts";
import { formatName } from "../names.ts";
import { brief } from "../references.ts";
import type { Isolation } from "./isolation.ts";
import { Results } from "./results.ts";
import { tolerates } from "./single.ts";
import { slide } from "./window.ts";

interface Pass {
  items: Json[];
  width: number;
  isolation: Isolation | undefined;
}

/** One pass of a map over its items. */
export class Items {
  readonly results: Results;
  readonly failures = new Map<number, unknown>();
  readonly #job: Job;
  readonly #step: MapStep;
  readonly #lane: Lane;
  readonly #items: Json[];
  readonly #width: number;
  readonly #isolation: Isolation | undefined;
  /** The items that have succeeded in a worktree. */
  readonly #isolated: number[] = [];
  readonly #stopping: Promise<void>;
  #stop: () => void = () => {};
  #mustStop = false;
  #mustFail = false;

  constructor(job: Job, step: MapStep, lane: Lane, { items, width, isolation }: Pass) {
    this.#job = job;
    this.#step = step;
    this.#lane = lane;
    this.#items = items;
    this.#width = width;
    this.#isolation = isolation;
    this.results = new Results(items.length);
    this.#stopping = new Promise((resolve) => (this.#stop = resolve));
  }

  /** Throws unless every failure may pass and some item succeeded. */
  async run(): Promise<this> {
    const { unit, gate } = this.#step;
    if (this.#isolation) await this.#inWorktrees(this.#isolation);
    else {
      const subject = gate?.each ? await subjectOf(this.#job, this.#lane, { unit, gate }) : undefined;
      if (subject && (gate?.run || gate?.human)) await this.#gateInRounds(subject);
      else await this.#forEach(this.#items.keys(), (index, rest) => this.#alone(this.#laneOf(index), subject, rest));
    }
    this.#throwIfFailed();
    return this;
  }

  /** What each item has changed in its worktree. */
  changes(): Comparison[] {
    return this.#isolated.flatMap((index) => this.#isolation?.changesOf(this.#laneOf(index)) ?? []);
  }

  /** For a pass that a gate over the whole map has accepted. */
  async land(): Promise<void> {
    await this.#land();
    this.#throwIfFailed();
  }

  #throwIfFailed(): void {
    const allFailed = this.failures.size > 0 && this.failures.size === this.#items.length;
    if (!this.#mustFail && !allFailed) return;
    const errors = [...this.failures].sort(([a], [b]) => a - b).map(([, error]) => error);
    // What was let pass stands, unless nothing else is left.
    const passed = new Set(this.#mustFail ? this.#job.tolerated : []);
    const stopping = errors.filter((error) => !passed.has(error));
    throw combine(stopping, "item");
  }

  /** For an item that need not wait for the others: it has no gate, only a judge, or a folder of its own. */
  async #alone(lane: Lane, subject: Subject | undefined, rest: Rest): Promise<Json> {
    const index = lane.id.index as number;
    const tries = subject && new Tries(this.#job, lane, subject);
    if (!subject) this.results.set(index, await runUnit(this.#job, this.#step.unit, { ...lane, rest }));
    if (tries) {
      do await this.#produce(index, tries, rest);
      while (!(await this.#check(index, tries, rest)));
    }
    return this.results.get(index);
  }

  async #inWorktrees(isolation: Isolation): Promise<void> {
    const { unit, gate } = this.#step;
    await this.#forEach(this.#items.keys(), async (index, rest) => {
      await isolation.within(this.#laneOf(index), async (lane) =>
        this.#alone(lane, gate?.each ? await subjectOf(this.#job, lane, { unit, gate }) : undefined, rest),
      );
      this.#isolated.push(index);
    });
    this.#isolated.sort((a, b) => a - b);
    if (!isolation.isGatedWhole) await this.#land();
  }

  /** Accepted items land when all have ended, in the order of the list. */
  async #land(): Promise<void> {
    for (const index of this.#isolated)
      await this.#isolation
        ?.finish(this.#laneOf(index), this.results.get(index))
        .catch((error) => this.#fail(index, error));
  }

  /**
   * A command or a person looks at the folder that all items share, so checks run only while no item does. That is when all
   * have a result, or sooner if what is left of a budget is needed for their judges.
   */
  async #gateInRounds(subject: Subject): Promise<void> {
    const unchecked = new Map<number, Tries>();
    const rejected = new Map<number, Tries>();
    let checking: Promise<void> | undefined;
    const drain = (from: Map<number, Tries>): Map<number, Tries> => {
      const taken = new Map([...from].sort(([a], [b]) => a - b));
      from.clear();
      return taken;
    };
    const check = async (): Promise<void> => {
      const round = drain(unchecked);
      await this.#forEach(round.keys(), async (index) => {
        const tries = round.get(index) as Tries;
        if (!(await this.#check(index, tries))) rejected.set(index, tries);
      });
      for (const index of round.keys()) releaseVerdict(this.#job, index);
    };
    const checkNow = (): void => {
      checking ??= check().finally(() => (checking = undefined));
    };
    const produce = async (index: number, tries: Tries, rest: Rest): Promise<void> => {
      await this.#produce(index, tries, rest);
      unchecked.set(index, tries);
      offerEarlyCheck(this.#job, index, checkNow);
    };
    await this.#forEach(this.#items.keys(), (index, rest) =>
      produce(index, new Tries(this.#job, { ...this.#laneOf(index), checking: () => checking }, subject), rest),
    );
    for (await checking; unchecked.size + rejected.size > 0 && !this.#mustStop; await checking) {
      await check();
      const round = drain(rejected);
      await this.#forEach(round.keys(), (index, rest) => produce(index, round.get(index) as Tries, rest));
    }
  }

  async #produce(index: number, tries: Tries, rest: Rest): Promise<void> {
    for (;;) {
      try {
        this.results.set(index, await runUnit(this.#job, this.#step.unit, { ...tries.lane, rest }));
        return;
      } catch (error) {
        if (!tries.absorbs(error)) throw error;
      }
    }
  }

  async #check(index: number, tries: Tries, rest?: Rest): Promise<boolean> {
    const result = this.results.get(index);
    const accepted = await tries.accepts(result, { rest });
    if (accepted) tries.remember(result);
    return accepted;
  }

  #forEach(indexes: Iterable<number>, work: (index: number, rest: Rest) => Promise<unknown>): Promise<void> {
    const guarded = (index: number, rest: Rest): Promise<unknown> =>
      work(index, rest).catch((error) => this.#fail(index, error));
    // An item that began on a lent seat may come later in a replay, and its failure may be why the others gave up.
    const stop = (index: number): boolean =>
      (this.#mustStop || this.results.isTooLarge) && !this.#job.scope.run.hasNote(this.#failedNote(index));
    return slide(indexes, this.#width, stop, guarded);
  }

  #failedNote(index: number): string {
    return `failed ${formatName({ ...this.#lane.id, index })} ${this.#job.scope.run.stops}`;
  }

  #fail(index: number, cause: unknown): void {
    const job = this.#job;
    const item = this.#labelOf(index);
    const error = within(`Item ${index} (${item})`, cause);
    this.results.set(index, null);
    this.failures.set(index, error);
    releaseVerdict(job, index);
    const name = this.#failedNote(index);
    if (!isAbandoned(error)) job.tellOnce(name, { type: "item-failed", index, item, error: toFailure(cause) });
    if (tolerates(job, this.#step.unit, error)) return;
    this.#mustFail = true;
    this.#stop();
    // A blocked item is not a fault in the work, so the others go on, unless they would meet the same.
    if (!isBlocked(error) || isEnginesFault(error) || isAbandoned(error)) this.#mustStop = true;
  }

  #laneOf(index: number): Lane {
    const item = { value: this.#items[index] as Json, index, label: this.#labelOf(index) };
    return { ...this.#lane, id: { ...this.#lane.id, index }, item, stopping: this.#stopping };
  }

  #labelOf(index: number): string {
    const item = this.#items[index] as Json;
    // An object's first text is most often its name or its path.
    const text = isObject(item) ? Object.values(item).find((value) => typeof value === "string" && value !== "") : item;
    return brief(asText((text ?? item) as Json));
  }
}
