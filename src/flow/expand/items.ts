import type { Json } from "../../base/json.ts";
import { toFailure, WorkflowError } from "../../kernel/index.ts";
import type { Graph } from "../../plan/graph.ts";
import type { MapStep } from "../../plan/plan.ts";
import type { Comparison } from "../../workspace/types.ts";
import { type GateSubject, subjectOf } from "../check/checks.ts";
import { GateTries } from "../check/gate.ts";
import { combineErrors, isAbandoned, isBlocked, withPrefix } from "../errors.ts";
import { isEngineFailure } from "../execute/interruptions.ts";
import { runUnit } from "../execute/unit.ts";
import type { Job, Lane } from "../job.ts";
import { offerEarlyCheck, releaseJudgeReservation } from "../limits/judges.ts";
import type { ReleaseWhile } from "../limits/permits.ts";
import { formatName } from "../names.ts";
import { type GraphCallbacks, runGraph, wavesOf } from "./graph.ts";
import type { Isolation } from "./isolation.ts";
import { labelsOf } from "./item-labels.ts";
import { Results } from "./results.ts";
import { tolerates } from "./single.ts";
import { forEachConcurrently, Window } from "./window.ts";

interface PassOptions {
  items: Json[];
  concurrency: number;
  isolation: Isolation | undefined;
  graph: Graph | undefined;
}

/** One pass of a map over its items. */
export class Items {
  readonly results: Results;
  readonly failures = new Map<number, unknown>();
  readonly #job: Job;
  readonly #step: MapStep;
  readonly #lane: Lane;
  readonly #items: Json[];
  readonly #labelOf: (index: number) => string;
  readonly #concurrency: number;
  readonly #isolation: Isolation | undefined;
  readonly #graph: Graph | undefined;
  /** The items that have succeeded in a worktree. */
  readonly #isolated: number[] = [];
  readonly #stopping: Promise<void>;
  #stop: () => void = () => {};
  #mustStop = false;
  #mustFail = false;

  constructor(job: Job, step: MapStep, lane: Lane, { items, concurrency, isolation, graph }: PassOptions) {
    this.#job = job;
    this.#step = step;
    this.#lane = lane;
    this.#items = items;
    this.#labelOf = labelsOf(graph?.ids ?? items);
    this.#concurrency = concurrency;
    this.#isolation = isolation;
    this.#graph = graph;
    this.results = new Results(items.length);
    this.#stopping = new Promise((resolve) => (this.#stop = resolve));
  }

  /** Runs the items. Throws unless every failure is tolerated and at least one item succeeded. */
  async run(): Promise<this> {
    const { unit, gate } = this.#step;
    const isolation = this.#isolation;
    const graph = this.#step.graph?.needs === undefined ? undefined : this.#graph;
    const subject = gate?.each && !isolation ? await subjectOf(this.#job, this.#lane, { unit, gate }) : undefined;
    const work = (index: number, releaseWhile: ReleaseWhile): Promise<unknown> =>
      isolation
        ? this.#inWorktree(isolation, index, releaseWhile)
        : this.#runIndependently(this.#laneOf(index), subject, releaseWhile);
    if (subject && (gate?.run || gate?.human)) await this.#gateInWaves(subject, graph);
    else if (graph) await this.#inOrderOf(graph, work);
    else await this.#forEach(this.#items.keys(), work);
    this.#isolated.sort((a, b) => a - b);
    if (isolation && !isolation.isGatedWhole && !graph) await this.#land();
    this.#throwIfFailed();
    return this;
  }

  /** What each item has changed in its worktree. */
  changes(): Comparison[] {
    return this.#isolated.flatMap((index) => this.#isolation?.changesOf(this.#laneOf(index)) ?? []);
  }

  /** Lands the items, once a gate over the whole map has accepted them. */
  async land(): Promise<void> {
    await this.#land();
    this.#throwIfFailed();
  }

  #throwIfFailed(): void {
    const allFailed = this.failures.size > 0 && this.failures.size === this.#items.length;
    if (!this.#mustFail && !allFailed) return;
    const errors = [...this.failures].sort(([a], [b]) => a - b).map(([, error]) => error);
    // Tolerated failures are not reported, unless every item failed.
    const passed = new Set(this.#mustFail ? this.#job.tolerated : []);
    const stopping = errors.filter((error) => !passed.has(error));
    throw combineErrors(stopping, "item");
  }

  /** Runs an item that need not wait for the others, because it has no gate, only a judge, or its own folder. */
  async #runIndependently(lane: Lane, subject: GateSubject | undefined, releaseWhile: ReleaseWhile): Promise<Json> {
    const index = lane.id.index as number;
    const tries = subject && new GateTries(this.#job, lane, subject);
    if (!subject) this.results.set(index, await runUnit(this.#job, this.#step.unit, { ...lane, releaseWhile }));
    if (tries) {
      do await this.#produce(index, tries, releaseWhile);
      while (!(await this.#check(index, tries, releaseWhile)));
    }
    return this.results.get(index);
  }

  async #inWorktree(isolation: Isolation, index: number, releaseWhile: ReleaseWhile): Promise<void> {
    const { unit, gate } = this.#step;
    await isolation.within(this.#laneOf(index), async (lane) =>
      this.#runIndependently(
        lane,
        gate?.each ? await subjectOf(this.#job, lane, { unit, gate }) : undefined,
        releaseWhile,
      ),
    );
    this.#isolated.push(index);
  }

  /** Each item lands as soon as it is accepted, since others may be waiting for its files. */
  #inOrderOf(graph: Graph, work: (index: number, releaseWhile: ReleaseWhile) => Promise<unknown>): Promise<void> {
    const window = new Window(this.#concurrency);
    const landing = this.#step.unit.worktree?.land ? this.#isolation : undefined;
    const succeeds = (index: number, part: Promise<unknown> | undefined): Promise<boolean> =>
      Promise.resolve(part).then(
        () => true,
        (error) => {
          this.#fail(index, error);
          return false;
        },
      );
    const callbacks: GraphCallbacks = {
      prepare: async (index) => {
        this.#follow(graph, index);
        return !this.#isStopped(index) && succeeds(index, landing?.refreshOrigin(this.#laneOf(index)));
      },
      run: async (index) => {
        const { releaseWhile, leave } = await window.enter();
        const isAccepted = !this.#isStopped(index) && (await succeeds(index, work(index, releaseWhile)));
        leave();
        return isAccepted;
      },
      land: (index) => succeeds(index, landing?.finish(this.#laneOf(index), this.results.get(index))),
      skip: (index, need) => this.#skip(index, need),
    };
    return runGraph(graph, callbacks, (landing && this.#job.reuse?.landingOrder()) ?? []);
  }

  /** In a rerun, an item runs again if one of its needs ran again. */
  #follow({ needs }: Graph, index: number): void {
    this.#job.reuse?.follow(index, needs[index] ?? []);
  }

  /** Fails an item whose need had a tolerated failure. If the map is stopping instead, a resume will reach the item. */
  #skip(index: number, need: number): void {
    if (this.#mustFail || !this.failures.has(need)) return;
    const message = `It was not started, because it needs ${this.#labelOf(need)}, which failed`;
    this.#fail(index, new WorkflowError(message, { code: "NEED_FAILED" }));
  }

  /** Checks need the shared folder to themselves, so the items of a gated graph run in waves. */
  async #gateInWaves(subject: GateSubject, graph: Graph | undefined): Promise<void> {
    if (!graph) return this.#gateInRounds(subject, this.#items.keys());
    const lost = new Set<number>();
    for (const wave of wavesOf(graph)) {
      for (const index of wave) {
        const need = graph.needs[index]?.find((each) => lost.has(each) || this.failures.has(each));
        if (need === undefined) this.#follow(graph, index);
        else {
          lost.add(index);
          this.#skip(index, need);
        }
      }
      await this.#gateInRounds(
        subject,
        wave.filter((index) => !lost.has(index)),
      );
    }
  }

  /** Lands the accepted items in list order, after all items have ended. */
  async #land(): Promise<void> {
    for (const index of this.#isolated)
      await this.#isolation
        ?.finish(this.#laneOf(index), this.results.get(index))
        .catch((error) => this.#fail(index, error));
  }

  /**
   * A command or a person inspects the folder that all items share, so checks run only while no item is working. That
   * is when all items have a result, or sooner if the rest of the budget is reserved for their judges.
   */
  async #gateInRounds(subject: GateSubject, indexes: Iterable<number>): Promise<void> {
    const unchecked = new Map<number, GateTries>();
    const rejected = new Map<number, GateTries>();
    let checking: Promise<void> | undefined;
    const drain = (from: Map<number, GateTries>): Map<number, GateTries> => {
      const taken = new Map([...from].sort(([a], [b]) => a - b));
      from.clear();
      return taken;
    };
    const check = async (): Promise<void> => {
      const round = drain(unchecked);
      await this.#forEach(round.keys(), async (index) => {
        const tries = round.get(index) as GateTries;
        if (!(await this.#check(index, tries))) rejected.set(index, tries);
      });
      for (const index of round.keys()) releaseJudgeReservation(this.#job, index);
    };
    const checkNow = (): void => {
      checking ??= check().finally(() => (checking = undefined));
    };
    const produce = async (index: number, tries: GateTries, releaseWhile: ReleaseWhile): Promise<void> => {
      await this.#produce(index, tries, releaseWhile);
      unchecked.set(index, tries);
      offerEarlyCheck(this.#job, index, checkNow);
    };
    await this.#forEach(indexes, (index, releaseWhile) =>
      produce(
        index,
        new GateTries(this.#job, { ...this.#laneOf(index), checking: () => checking }, subject),
        releaseWhile,
      ),
    );
    for (await checking; unchecked.size + rejected.size > 0 && !this.#mustStop; await checking) {
      await check();
      const round = drain(rejected);
      await this.#forEach(round.keys(), (index, releaseWhile) =>
        produce(index, round.get(index) as GateTries, releaseWhile),
      );
    }
  }

  async #produce(index: number, tries: GateTries, releaseWhile: ReleaseWhile): Promise<void> {
    for (;;) {
      try {
        this.results.set(index, await runUnit(this.#job, this.#step.unit, { ...tries.lane, releaseWhile }));
        return;
      } catch (error) {
        if (!tries.retriesAfter(error)) throw error;
      }
    }
  }

  async #check(index: number, tries: GateTries, releaseWhile?: ReleaseWhile): Promise<boolean> {
    const result = this.results.get(index);
    const accepted = await tries.accepts(result, { releaseWhile });
    if (accepted) tries.recordAccepted(result);
    return accepted;
  }

  #forEach(
    indexes: Iterable<number>,
    work: (index: number, releaseWhile: ReleaseWhile) => Promise<unknown>,
  ): Promise<void> {
    const guarded = (index: number, releaseWhile: ReleaseWhile): Promise<unknown> =>
      work(index, releaseWhile).catch((error) => this.#fail(index, error));
    return forEachConcurrently(indexes, this.#concurrency, (index) => this.#isStopped(index), guarded);
  }

  /**
   * An item that failed earlier is still replayed. It may come later in a replay, yet its failure may be why the map
   * stopped.
   */
  #isStopped(index: number): boolean {
    return (this.#mustStop || this.results.isTooLarge) && !this.#job.scope.run.hasNote(this.#failedNote(index));
  }

  #failedNote(index: number): string {
    return `failed ${formatName({ ...this.#lane.id, index })} ${this.#job.scope.run.stops}`;
  }

  #fail(index: number, cause: unknown): void {
    const job = this.#job;
    const item = this.#labelOf(index);
    const error = withPrefix(`Item ${index} (${item})`, cause);
    this.results.set(index, null);
    this.failures.set(index, error);
    releaseJudgeReservation(job, index);
    const name = this.#failedNote(index);
    if (!isAbandoned(error)) job.emitOnce(name, { type: "item-failed", index, item, error: toFailure(cause) });
    if (tolerates(job, this.#step.unit, error)) return;
    this.#mustFail = true;
    this.#stop();
    // A block is not a fault in the work, so the other items continue unless they would be blocked too.
    if (!isBlocked(error) || isEngineFailure(error) || isAbandoned(error)) this.#mustStop = true;
  }

  #laneOf(index: number): Lane {
    const item = { value: this.#items[index] as Json, index, label: this.#labelOf(index) };
    const { ids = [], needs = [] } = this.#graph ?? {};
    const given = (needs[index] ?? []).map((need) => [`needs.${ids[need]}`, this.results.get(need)]);
    const inputs = given.length > 0 ? Object.fromEntries(given) : undefined;
    return { ...this.#lane, id: { ...this.#lane.id, index }, item, inputs, stopping: this.#stopping };
  }
}
