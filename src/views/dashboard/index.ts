import { setTimeout as sleep } from "node:timers/promises";
import { PawlError } from "../../base/errors.ts";
import { fingerprint } from "../../base/json.ts";
import { questions } from "../../runs/people/questions.ts";
import { runsPlan, type Session } from "../../runs/session.ts";
import { diff } from "../../runs/worktrees/diff.ts";
import { summarize } from "../inspect/summary.ts";
import type { LogEntry } from "../types.ts";
import { Boards } from "./board.ts";
import { excerpt } from "./excerpt.ts";
import { live } from "./live.ts";
import { unitLog } from "./log.ts";
import { RunList } from "./runs.ts";
import { timelineOf } from "./timeline.ts";
import { unitDetail, unitDiff } from "./unit.ts";
import type {
  Attention,
  Evidence,
  Excerpt,
  Facets,
  RunFrame,
  RunPage,
  RunQuery,
  Timeline,
  UnitDetail,
  Work,
} from "./views.ts";

const PROMPT_ANSWER_MS = 2000;

/** What a dashboard reads. None of it changes a run. */
export interface Dashboard {
  /** Whether the database answers now. All else waits for one that is away, and would show nothing amiss. */
  isReachable(): Promise<boolean>;
  runs(query: RunQuery): Promise<RunPage>;
  facets(): Promise<Facets>;
  attention(): Promise<Attention[]>;
  /** `cursors` holds, for each run to follow, the cursor of the last frame that the caller has. */
  live(cursors: Map<string, string | undefined>, signal: AbortSignal): AsyncIterable<RunFrame>;
  /** Null until the run has completed with one. */
  output(id: string): Promise<Excerpt | null>;
  timeline(id: string): Promise<Timeline>;
  unit(id: string, unit: string): Promise<UnitDetail>;
  diff(id: string, unit: string): Promise<Excerpt>;
  question(id: string, name: string): Promise<Evidence>;
  /** Of a run and its descendants, in the order in which they land. */
  work(id: string, unit?: string): Promise<Work[]>;
  log(id: string, unit: string, signal: AbortSignal): AsyncIterable<LogEntry[]>;
}

export async function openDashboard(session: Session): Promise<Dashboard> {
  const { kernel } = session;
  await kernel.ready();
  const boards = new Boards(session);
  const list = new RunList(kernel, boards);
  return {
    isReachable() {
      const answered = kernel.list({ limit: 1 }).then(Boolean, () => false);
      return Promise.race([answered, sleep(PROMPT_ANSWER_MS, false, { ref: false })]);
    },
    runs: (query) => list.page(query),
    facets: () => list.facets(),
    attention: () => list.attention(),
    live: (cursors, signal) => live(kernel, boards, cursors, signal),
    async output(id) {
      const { summary } = await summarize(kernel, await kernel.get(id), {}, true);
      return summary.output === null ? null : excerpt(summary.output);
    },
    timeline: (id) => boards.look(id, timelineOf),
    unit: (id, unit) => boards.look(id, (board) => unitDetail(session, board, unit)),
    diff: async (id, unit) => unitDiff(session, await boards.look(id, (board) => board), unit),
    async question(id, name) {
      // A name also fits an item that is called so.
      const open = (await questions(session, id, { step: name })).find((each) => each.name === name);
      if (!open) throw new PawlError("NO_QUESTION", `Run ${id} is not waiting for a person at "${name}"`);
      return { result: excerpt(open.output), diff: open.diff ? excerpt(open.diff) : null, diffError: open.diffError };
    },
    async work(id, unit) {
      const works = runsPlan(await kernel.get(id)) ? await diff(session, id, unit) : [];
      return works.map((work) => ({ ...work, diff: excerpt(work.diff), digest: fingerprint([work.unit, work.diff]) }));
    },
    async *log(id, unit, signal) {
      yield* unitLog(session, await boards.look(id, (board) => board), unit, signal);
    },
  };
}
