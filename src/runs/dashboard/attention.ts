import type { Run } from "../../kernel/index.ts";
import { rowOf } from "../../views/dashboard/cards.ts";
import type { LiveRun, LiveRuns } from "../../views/dashboard/live-run.ts";
import { LruCache } from "../../views/dashboard/lru-cache.ts";
import type { RunList } from "../../views/dashboard/runs.ts";
import type { Attention } from "../../views/dashboard/views.ts";
import type { Session } from "../session.ts";
import { worktreeOperations } from "../worktrees/index.ts";

/** At most this many runs are shown for each kind of need. The others are still in the list of runs. */
const MOST_PER_NEED = 20;
/** This limit is high because many children of one run may wait at once. */
const MOST_WAITS = 1000;
/** Only this many recent runs are searched for unlanded work. Older work is taken to have been left on purpose. */
const RECENT_RUNS = 50;

/** Finds the runs that need a person: for an answer, for a signal, to be resumed, or to have their work landed. */
export class AttentionFinder {
  readonly #session: Session;
  readonly #runs: LiveRuns;
  readonly #list: RunList;
  readonly #roots = new LruCache<string>(4 * MOST_WAITS);

  constructor(session: Session, runs: LiveRuns, list: RunList) {
    this.#session = session;
    this.#runs = runs;
    this.#list = list;
  }

  async find(): Promise<Attention[]> {
    const { kernel } = this.#session;
    const blocked = await kernel.list({ statuses: ["blocked"], limit: MOST_PER_NEED });
    const recent = await kernel.list({ limit: RECENT_RUNS });
    const all = [
      // Questions get their own query, so that an application's many waits for signals cannot crowd them out.
      ...(await this.#waiting("answer ", needsAnswer)),
      ...(await Promise.all(blocked.map((run) => this.#blocked(run)))),
      ...(await this.#waiting("", (run) => needsAnswer(run) ?? needsSignal(run))),
      ...(await Promise.all(recent.map((run) => this.#unlanded(run)))).flat(),
    ];
    return all.filter(({ id }, index) => all.findIndex((each) => each.id === id) === index);
  }

  async #waiting(prefix: string, need: (run: LiveRun) => Attention | undefined): Promise<Attention[]> {
    const { kernel } = this.#session;
    const found = new Map<string, Attention | undefined>();
    let count = 0;
    for (const waiter of await kernel.awaiting(prefix, MOST_WAITS)) {
      const id = await this.#roots.get(waiter, async () => (await kernel.root(waiter)).id);
      if (found.has(id)) continue;
      found.set(id, await this.#runs.look(id, need));
      if (found.get(id) && ++count === MOST_PER_NEED) break;
    }
    return [...found.values()].flatMap((each) => each ?? []).sort((a, b) => b.createdAt.localeCompare(a.createdAt));
  }

  async #blocked(run: Run): Promise<Attention> {
    const row = await this.#list.row(run);
    return { ...row, needs: "resume", subject: row.error?.message ?? "Blocked", count: 1 };
  }

  async #unlanded(run: Run): Promise<Attention[]> {
    const worktrees = worktreeOperations(this.#session);
    if (run.status !== "completed" || !worktrees.hadAny(run.id)) return [];
    const { unlanded } = await worktrees.leftBehind(await this.#runs.look(run.id, ({ snapshot }) => snapshot.view));
    const [subject] = unlanded;
    return subject === undefined
      ? []
      : [{ ...(await this.#list.row(run)), needs: "landing", subject, count: unlanded.length }];
  }
}

function needsAnswer({ head: { questions }, snapshot }: LiveRun): Attention | undefined {
  const [first] = questions.first;
  const row = rowOf(snapshot.view, snapshot.run);
  return first && { ...row, needs: "answer", subject: first.question, item: first.item, count: questions.count };
}

function needsSignal({ head: { signals }, snapshot }: LiveRun): Attention | undefined {
  const [subject] = signals;
  return subject === undefined
    ? undefined
    : { ...rowOf(snapshot.view, snapshot.run), needs: "signal", subject, count: signals.length };
}
