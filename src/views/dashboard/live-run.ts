import { randomUUID } from "node:crypto";
import { isStopped } from "../../kernel/index.ts";
import { firstIsolated } from "../../plan/isolated.ts";
import type { Plan } from "../../plan/plan.ts";
import { briefsIn, questionsIn, signalsIn } from "../inspect/asks.ts";
import { spentBudget } from "../inspect/summary.ts";
import { Watch } from "../inspect/watch.ts";
import type { RunSnapshot } from "../inspect/watched-run.ts";
import { History } from "../model/history.ts";
import type { RunState } from "../model/state.ts";
import type { RunSource } from "../source.ts";
import { cardsOf, rowOf, some } from "./cards.ts";
import { LruCache } from "./lru-cache.ts";
import { outlineOf } from "./outline.ts";
import type { RunFrame, RunHead, StepCard, StepOutline } from "./views.ts";

const LIMITS = { units: "maxUnits", tokens: "maxTokens", costUsd: "maxCostUsd" } as const;

/** A value, and the revision in which it last changed. */
interface Stamped<Value> {
  value: Value;
  text: string;
  revision: number;
}

/** One run as the dashboard follows it. Any number of pages read it, each from its own cursor. */
export class LiveRun {
  readonly id: string;
  readonly plan: Plan | undefined;
  readonly outline: StepOutline[] | undefined;
  readonly #source: RunSource;
  readonly #watch: Watch;
  readonly #history = new History();
  /** Distinguishes this instance's cursors from those of an earlier `LiveRun` for the same run. */
  readonly #instanceId = randomUUID().slice(0, 8);
  #cards = new Map<string, Stamped<StepCard>>();
  #head: Stamped<RunHead> | undefined;
  #snapshot: RunSnapshot | undefined;
  #revision = 0;
  #looking: Promise<unknown> = Promise.resolve();

  constructor(source: RunSource, id: string, plan: Plan | undefined) {
    this.id = id;
    this.plan = plan;
    this.outline = plan && outlineOf(plan);
    this.#source = source;
    this.#watch = new Watch(source.kernel, id);
  }

  get snapshot(): RunSnapshot {
    return this.#snapshot as RunSnapshot;
  }

  get state(): RunState {
    return this.#watch.root.model.state;
  }

  get head(): RunHead {
    return this.#head?.value as RunHead;
  }

  get cards(): StepCard[] {
    return [...this.#cards.values()].map(({ value }) => value);
  }

  /** When the run stopped, if it is stopped or interrupted. */
  get end(): number | undefined {
    const { run, row } = this.snapshot;
    return isStopped(run.status) || row === "interrupted" ? run.updatedAt : undefined;
  }

  /** Reads every event, so only views of the past use it. Call it only inside `look`. */
  history(): Promise<History> {
    return this.#history.read(this.#source.kernel, this.id);
  }

  /** Refreshes the run and then calls `at`, with no other refresh in between. */
  look<Result>(at: (run: this) => Result | Promise<Result>): Promise<Result> {
    const result = this.#looking.then(() => this.#refresh()).then(() => at(this));
    this.#looking = result.catch(() => {});
    return result;
  }

  /** Returns what has changed since the cursor, or undefined if nothing has. */
  frame(cursor: string | undefined): RunFrame | undefined {
    const [instanceId, revision] = cursor?.split(".") ?? [];
    const since = (instanceId === this.#instanceId && Number(revision)) || 0;
    const isNew = ({ revision: changed }: Stamped<unknown>): boolean => changed > since;
    const frame: RunFrame = {
      id: this.id,
      cursor: `${this.#instanceId}.${this.#revision}`,
      isWhole: since === 0,
      outline: since === 0 ? this.outline : undefined,
      head: this.#head && isNew(this.#head) ? this.head : undefined,
      steps: [...this.#cards.values()].filter(isNew).map(({ value }) => value),
    };
    return frame.head || frame.steps.length > 0 ? frame : undefined;
  }

  async #refresh(): Promise<void> {
    const run = await this.#source.kernel.get(this.id);
    if (isStopped(run.status) && run.owner === null && run.revision === this.#snapshot?.run.revision) return;
    await this.#watch.refresh(run);
    this.#snapshot = this.#watch.root.snapshot;
    this.#revision++;
    const cards = cardsOf(this.snapshot, this.state);
    this.#cards = new Map(cards.map((card) => [card.id, this.#stamp(this.#cards.get(card.id), card)]));
    this.#head = this.#stamp(this.#head, this.#headOf(this.snapshot));
  }

  #headOf({ run, view, failure }: RunSnapshot): RunHead {
    const { isPlan, hasCheckpoints = false, leftOut } = this.state;
    const spent = spentBudget(failure);
    const { next } = view;
    return {
      ...rowOf(view, run),
      parent: run.parent,
      isCode: !isPlan,
      hasChanges: hasCheckpoints || (this.plan !== undefined && firstIsolated(this.plan) !== undefined),
      canRewind: hasCheckpoints && run.parent === null && !this.#source.kernel.isHeld(run),
      stepsLeftOut: leftOut.steps,
      unserved: view.unserved,
      canResume: run.parent === null && next !== null && (isStopped(run.status) || next.startsWith("pawl resume ")),
      spent: spent && { limit: LIMITS[spent.kind], used: spent.used },
      questions: some(questionsIn(view)),
      briefs: some(briefsIn(view)),
      signals: signalsIn(view),
    };
  }

  #stamp<Value>(known: Stamped<Value> | undefined, value: Value): Stamped<Value> {
    const text = JSON.stringify(value);
    return known?.text === text ? known : { value, text, revision: this.#revision };
  }
}

const KEPT = 100;

/** A cache of the runs that were most recently requested. */
export class LiveRuns {
  readonly #source: RunSource;
  readonly #runs = new LruCache<LiveRun>(KEPT);

  constructor(source: RunSource) {
    this.#source = source;
  }

  async look<Result>(id: string, at: (run: LiveRun) => Result | Promise<Result>): Promise<Result> {
    const open = async (): Promise<LiveRun> => new LiveRun(this.#source, id, await this.#source.planIfAny(id));
    return (await this.#runs.get(id, open)).look(at);
  }
}
