import { randomUUID } from "node:crypto";
import { isStopped, type Run } from "../../kernel/index.ts";
import { firstIsolated } from "../../plan/isolated.ts";
import type { Plan } from "../../plan/plan.ts";
import { runsPlan, type Session } from "../../runs/session.ts";
import { briefsIn, questionsIn, stepsGoing } from "../inspect/asks.ts";
import { spentBudget } from "../inspect/summary.ts";
import { Watch } from "../inspect/watch.ts";
import { planIfAny } from "../logs/run-log.ts";
import type { RunView } from "../types.ts";
import { cardsOf, rowOf, some } from "./cards.ts";
import { Cells } from "./cells.ts";
import { History, type Span } from "./history.ts";
import { outlineOf } from "./outline.ts";
import { Recent } from "./recent.ts";
import type { RunFrame, RunHead, StepCard, StepOutline } from "./views.ts";

const LIMITS = { units: "maxUnits", tokens: "maxTokens", costUsd: "maxCostUsd" } as const;

/** A value, and the revision in which it last changed. */
interface Stamped<Value> {
  value: Value;
  text: string;
  revision: number;
}

/** All that the dashboard knows of one run. Any number of pages read it, each from its own cursor. */
export class Board {
  readonly id: string;
  readonly plan: Plan | undefined;
  readonly outline: StepOutline[] | undefined;
  readonly history: History;
  readonly cells: Cells;
  readonly watch: Watch;
  readonly #session: Session;
  /** Tells this board's cursors from those of an earlier one. */
  readonly #edition = randomUUID().slice(0, 8);
  readonly #cards = new Map<string, Stamped<StepCard>>();
  /** The items that children do, by the child's id, until they end. */
  readonly #delegated = new Map<string, Span>();
  #head: Stamped<RunHead> | undefined;
  #run: Run | undefined;
  #seen = 0;
  #revision = 0;
  #refreshed: Promise<unknown> = Promise.resolve();

  private constructor(session: Session, run: Run, plan: Plan | undefined) {
    this.id = run.id;
    this.plan = plan;
    this.outline = plan && outlineOf(plan);
    this.history = new History(runsPlan(run));
    this.watch = new Watch(session.kernel, run.id, { since: Number.POSITIVE_INFINITY });
    this.#session = session;
    this.cells = new Cells(plan);
  }

  static async open(session: Session, id: string): Promise<Board> {
    return new Board(session, await session.kernel.get(id), await planIfAny(session, id));
  }

  get head(): RunHead {
    return this.#head?.value as RunHead;
  }

  get cards(): StepCard[] {
    return [...this.#cards.values()].map(({ value }) => value);
  }

  /** When it stopped, if it is stopped or nothing drives it. */
  get end(): number | undefined {
    const { status, updatedAt } = this.#run as Run;
    return isStopped(status) || this.head.status === "interrupted" ? updatedAt : undefined;
  }

  /** Reads what is new, and then looks, with no other refresh in between. */
  look<Seen>(at: (board: this) => Seen): Promise<Seen> {
    const seen = this.#refreshed.then(() => this.#refresh()).then(() => at(this));
    this.#refreshed = seen.catch(() => {});
    return seen;
  }

  /** Undefined when nothing has changed since the cursor. */
  frame(cursor: string | undefined): RunFrame | undefined {
    const [edition, revision] = cursor?.split(".") ?? [];
    const since = (edition === this.#edition && Number(revision)) || 0;
    const isNew = ({ revision: changed }: Stamped<unknown>): boolean => changed > since;
    const frame: RunFrame = {
      id: this.id,
      cursor: `${this.#edition}.${this.#revision}`,
      isWhole: since === 0,
      outline: since === 0 ? this.outline : undefined,
      head: this.#head && isNew(this.#head) ? this.head : undefined,
      steps: [...this.#cards.values()].filter(isNew).map(({ value }) => value),
      cells: [...this.cells.grids].flatMap(([step, grid]) => grid.patches(step, since)),
    };
    return frame.head || frame.steps.length > 0 || frame.cells.length > 0 ? frame : undefined;
  }

  async #refresh(): Promise<void> {
    const run = await this.#session.kernel.get(this.id);
    if (isStopped(run.status) && run.owner === null && run.revision === this.#run?.revision) return;
    this.cells.revision = ++this.#revision;
    const { run: view } = await this.watch.refresh();
    await this.#read();
    for (const { id, status } of view.steps.flatMap(({ children = [] }) => children)) {
      const { step, index } = this.#delegated.get(id)?.at ?? {};
      if (step !== undefined && index !== undefined)
        this.cells.set(step, index, status === "waiting" ? status : "running");
    }
    for (const card of cardsOf(view, this.history, this.cells, runsPlan(run)))
      this.#cards.set(card.id, this.#stamp(this.#cards.get(card.id), card));
    this.#head = this.#stamp(this.#head, await this.#headOf(run, view));
    this.#run = run;
  }

  async #read(): Promise<void> {
    const { kernel } = this.#session;
    for await (const page of kernel.events(this.id, { after: this.#seen })) {
      for (const event of page) {
        this.#seen = event.seq;
        const span = this.history.apply(event);
        this.cells.apply(event, span);
        if (span?.child === undefined) continue;
        if (span.end === undefined) this.#delegated.set(span.child, span);
        else this.#delegated.delete(span.child);
        if (span.end !== undefined && this.#spendsUnseen(span.at.step))
          this.history.chargeChild(span, await kernel.usage(span.child));
      }
    }
  }

  /** The runs of queued items are in no view, so what their engines spent is asked for as each ends. */
  #spendsUnseen(id: string): boolean {
    const step = this.plan?.steps.find((each) => each.id === id);
    if (step?.kind !== "map" || step.queue === undefined) return false;
    return step.unit.kind !== "command";
  }

  async #headOf(run: Run, view: RunView): Promise<RunHead> {
    const stop = await this.#session.kernel.outcome(run, { values: false });
    const spent = spentBudget(stop?.data?.error);
    const { next } = view;
    return {
      ...rowOf(view, run),
      parent: run.parent,
      isCode: !runsPlan(run),
      hasChanges: this.history.hasCheckpoints || (this.plan !== undefined && firstIsolated(this.plan) !== undefined),
      unserved: view.unserved,
      canResume: run.parent === null && next !== null && (isStopped(run.status) || next.startsWith("pawl resume ")),
      spent: spent && { limit: LIMITS[spent.kind], used: spent.used },
      questions: some(questionsIn(view)),
      briefs: some(briefsIn(view)),
      signals: some([...new Set(stepsGoing(view).flatMap(({ waitingFor }) => waitingFor?.signal ?? []))]).first,
    };
  }

  #stamp<Value>(known: Stamped<Value> | undefined, value: Value): Stamped<Value> {
    const text = JSON.stringify(value);
    return known?.text === text ? known : { value, text, revision: this.#revision };
  }
}

const KEPT = 100;

/** The boards that were last asked for. */
export class Boards {
  readonly #session: Session;
  readonly #boards = new Recent<Board>(KEPT);

  constructor(session: Session) {
    this.#session = session;
  }

  async look<Seen>(id: string, at: (board: Board) => Seen): Promise<Awaited<Seen>> {
    const board = await this.#boards.get(id, () => Board.open(this.#session, id));
    return await board.look(at);
  }
}
