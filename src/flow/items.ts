import { asText, isObject, type Json } from "../base/json.ts";
import { toFailure } from "../kernel/index.ts";
import type { MapStep } from "../plan/plan.ts";
import { type Subject, subjectOf } from "./checks.ts";
import { unitKey } from "./dispatch.ts";
import { combine, isAbandoned, isBlocked, within } from "./errors.ts";
import { Tries } from "./gate.ts";
import type { Job, Lane } from "./job.ts";
import { formatName } from "./names.ts";
import { brief } from "./references.ts";
import type { Rest } from "./rest.ts";
import { tolerates } from "./single.ts";
import { runUnit } from "./unit.ts";
import { slide } from "./window.ts";

/** One pass of a map over its items. */
export class Items {
  /** Null for an item that failed. */
  readonly results: Json[];
  readonly failures = new Map<number, unknown>();
  readonly #job: Job;
  readonly #step: MapStep;
  readonly #lane: Lane;
  readonly #items: Json[];
  readonly #width: number;
  readonly #stopping: Promise<void>;
  #stop: () => void = () => {};
  #mustStop = false;
  #mustFail = false;

  constructor(job: Job, step: MapStep, lane: Lane, items: Json[], width: number) {
    this.#job = job;
    this.#step = step;
    this.#lane = lane;
    this.#items = items;
    this.#width = width;
    this.results = items.map(() => null);
    this.#stopping = new Promise((resolve) => (this.#stop = resolve));
  }

  /** Throws unless every failure may pass and some item succeeded. */
  async run(): Promise<void> {
    const { unit, gate } = this.#step;
    if (!gate?.each) {
      await this.#forEach(this.#items.keys(), async (index, rest) => {
        this.results[index] = await runUnit(this.#job, unit, { ...this.#laneOf(index), rest });
      });
    } else {
      const subject = await subjectOf(this.#job, this.#lane, { unit, gate });
      await (gate.run ? this.#gateInRounds(subject) : this.#gateAsTheyCome(subject));
    }
    const allFailed = this.failures.size > 0 && this.failures.size === this.#items.length;
    if (!this.#mustFail && !allFailed) return;
    const errors = [...this.failures].sort(([a], [b]) => a - b).map(([, error]) => error);
    // What was let pass stands, unless nothing else is left.
    const passed = new Set(this.#mustFail ? this.#job.tolerated : []);
    const stopping = errors.filter((error) => !passed.has(error));
    throw combine(stopping, "item");
  }

  /** A judge reads one item's result, so it need not wait for the others. */
  #gateAsTheyCome(subject: Subject): Promise<void> {
    return this.#forEach(this.#items.keys(), async (index, rest) => {
      const tries = await this.#begin(index, subject);
      if (!tries) return;
      do await this.#produce(index, tries, rest);
      while (!(await this.#check(index, tries)));
    });
  }

  /** A command looks at the folder that all items share, so checks run only while no item does. */
  async #gateInRounds(subject: Subject): Promise<void> {
    const open = new Map<number, Tries>();
    await this.#forEach(this.#items.keys(), async (index, rest) => {
      const tries = await this.#begin(index, subject);
      if (!tries) return;
      await this.#produce(index, tries, rest);
      open.set(index, tries);
    });
    const stillOpen = (): [number, Tries][] =>
      [...open].filter(([index]) => !this.failures.has(index)).sort(([a], [b]) => a - b);
    for (let round = stillOpen(); round.length > 0 && !this.#mustStop; round = stillOpen()) {
      await this.#forEach(
        round.map(([index]) => index),
        async (index) => {
          if (await this.#check(index, open.get(index) as Tries)) open.delete(index);
        },
      );
      await this.#forEach(
        stillOpen().map(([index]) => index),
        (index, rest) => this.#produce(index, open.get(index) as Tries, rest),
      );
    }
  }

  /** Undefined when a rerun has copied the item's accepted result. */
  async #begin(index: number, subject: Subject): Promise<Tries | undefined> {
    const lane = this.#laneOf(index);
    const tries = new Tries(this.#job, lane, subject, unitKey(this.#job, subject.unit, lane));
    const copied = await tries.copyAccepted();
    if (!copied) return tries;
    this.results[index] = copied.value;
    return undefined;
  }

  async #produce(index: number, tries: Tries, rest: Rest): Promise<void> {
    for (;;) {
      try {
        this.results[index] = await runUnit(this.#job, this.#step.unit, { ...tries.lane, rest });
        return;
      } catch (error) {
        if (!tries.absorbs(error)) throw error;
      }
    }
  }

  async #check(index: number, tries: Tries): Promise<boolean> {
    const result = this.results[index] as Json;
    const accepted = await tries.accepts(result);
    if (accepted) tries.remember(result);
    return accepted;
  }

  #forEach(indexes: Iterable<number>, work: (index: number, rest: Rest) => Promise<void>): Promise<void> {
    const guarded = (index: number, rest: Rest): Promise<void> =>
      work(index, rest).catch((error) => this.#fail(index, error));
    return slide(indexes, this.#width, () => this.#mustStop, guarded);
  }

  #fail(index: number, cause: unknown): void {
    const job = this.#job;
    const item = this.#labelOf(index);
    const error = within(`Item ${index} (${item})`, cause);
    this.results[index] = null;
    this.failures.set(index, error);
    const name = `failed ${formatName({ ...this.#lane.name, index })} ${job.scope.run.stops}`;
    if (!isAbandoned(error)) job.tellOnce(name, { type: "item-failed", index, item, error: toFailure(cause) });
    if (tolerates(job, this.#step.unit, error)) return;
    this.#mustFail = true;
    this.#stop();
    // A blocked item is not a fault in the work, so the others go on, unless they would meet the same.
    if (!isBlocked(error) || error.code === "AUTH" || isAbandoned(error)) this.#mustStop = true;
  }

  #laneOf(index: number): Lane {
    const item = { value: this.#items[index] as Json, index, label: this.#labelOf(index) };
    return { ...this.#lane, name: { ...this.#lane.name, index }, item, stopping: this.#stopping };
  }

  #labelOf(index: number): string {
    const item = this.#items[index] as Json;
    // An object's first text is most often its name or its path.
    const text = isObject(item) ? Object.values(item).find((value) => typeof value === "string" && value !== "") : item;
    return brief(asText((text ?? item) as Json));
  }
}
