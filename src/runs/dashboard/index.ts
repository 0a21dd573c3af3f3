import { setTimeout as sleep } from "node:timers/promises";
import { fingerprint } from "../../base/json.ts";
import { parseName } from "../../flow/names.ts";
import { cardsOf, failureRow } from "../../views/dashboard/cards.ts";
import { Excerpts } from "../../views/dashboard/excerpt.ts";
import { live } from "../../views/dashboard/live.ts";
import { LiveRuns } from "../../views/dashboard/live-run.ts";
import { unitLog } from "../../views/dashboard/log.ts";
import { RunList } from "../../views/dashboard/runs.ts";
import { timelineOf } from "../../views/dashboard/timeline.ts";
import type {
  Attention,
  Crumb,
  DiffView,
  Evidence,
  Excerpt,
  Facets,
  FailureRow,
  QuestionFate,
  RunFrame,
  RunPage,
  RunQuery,
  StepCard,
  Timeline,
  UnitDetail,
} from "../../views/dashboard/views.ts";
import { questionsIn } from "../../views/inspect/asks.ts";
import { summarize } from "../../views/inspect/summary.ts";
import { Watch } from "../../views/inspect/watch.ts";
import type { RunSnapshot } from "../../views/inspect/watched-run.ts";
import { laneName } from "../../views/model/history.ts";
import type { LogEntry } from "../../views/types.ts";
import type { QuestionView } from "../asks/views.ts";
import { workingAgent } from "../contact.ts";
import { readArtifact } from "../files/artifacts.ts";
import type { Session } from "../session.ts";
import { diff } from "../worktrees/diff.ts";
import type { WorkView } from "../worktrees/views.ts";
import { AttentionFinder } from "./attention.ts";
import { evidenceOf, fateOf } from "./questions.ts";
import { unitDetail, unitDiff } from "./unit.ts";

const REACHABLE_TIMEOUT_MS = 2000;

/** A unit's work as the page shows it. `digest` is a hash of the unit's name and its whole diff. */
export type Work = Omit<WorkView, "diff"> & { diff: DiffView; digest: string; item?: string };

/** The queries that the dashboard makes. None of them changes a run. */
export interface Dashboard {
  /** Returns whether the database answers now. The other queries wait through an outage, so they cannot reveal one. */
  isReachable(): Promise<boolean>;
  runs(query: RunQuery): Promise<RunPage>;
  count(query: RunQuery): Promise<{ count: number; hasMore: boolean }>;
  facets(): Promise<Facets>;
  attention(): Promise<Attention[]>;
  /** `cursors` holds, for each run to follow, the cursor of the last frame that the caller has. */
  live(cursors: Map<string, string | undefined>, signal: AbortSignal): AsyncIterable<RunFrame>;
  /** Returns every step, including those of a long run in code that a frame leaves out. */
  allSteps(id: string): Promise<StepCard[]>;
  /** Returns the first `limit` failed items of a map. */
  failures(id: string, step: string, limit: number): Promise<FailureRow[]>;
  /** Returns the units that lead from the root of a run's tree down to the run. */
  trail(id: string): Promise<Crumb[]>;
  /** Returns the run's output, or null if it has not completed with one. */
  output(id: string): Promise<Excerpt | null>;
  timeline(id: string): Promise<Timeline>;
  unit(id: string, unit: string): Promise<UnitDetail>;
  /** `ofTry` names one of the unit's tries. */
  diff(id: string, unit: string, ofTry?: string): Promise<DiffView>;
  /** Returns the open questions of a run and its descendants. */
  questions(id: string): Promise<QuestionView[]>;
  question(id: string, name: string): Promise<Evidence>;
  questionFate(id: string, name: string): Promise<QuestionFate>;
  /** Returns the work of a run and its descendants, in the order in which it lands. */
  work(id: string, unit?: string): Promise<Work[]>;
  /** Returns the name by which `tell` reaches the agent of this step, item or round, or null if none is working. */
  workingAgent(id: string, unit: string): Promise<string | null>;
  /** Returns the text of a file in the artifacts folder. */
  artifact(id: string, name: string): Promise<Excerpt>;
  log(id: string, unit: string, signal: AbortSignal): AsyncIterable<LogEntry[]>;
  /** Cuts texts and diffs to what a page can show at once, and gives the rest. */
  excerpts: Excerpts;
}

export async function openDashboard(session: Session): Promise<Dashboard> {
  const { kernel } = session;
  await kernel.ready();
  const runs = new LiveRuns(session);
  const list = new RunList(kernel);
  const attention = new AttentionFinder(session, runs, list);
  const excerpts = new Excerpts();

  async function trail(child: string): Promise<Crumb[]> {
    const { parent } = await kernel.get(child);
    if (parent === null) return [];
    const [above, { state }] = await Promise.all([trail(parent), runs.look(parent, (run) => run)]);
    const { unit = "", item } = state.children.get(child) ?? {};
    return [
      ...above,
      { run: parent, unit: state.isPlan ? laneName(parseName(unit) ?? { step: unit }) : unit, item, child },
    ];
  }

  function labelOf({ run, unit }: WorkView): Promise<string | undefined> {
    const id = parseName(unit.split("/").at(-1) as string);
    return runs.look(run, async (each) =>
      id?.index === undefined ? undefined : (await each.history()).lanes.get(laneName(id))?.item,
    );
  }

  return {
    isReachable() {
      const answered = kernel.list({ limit: 1 }).then(Boolean, () => false);
      return Promise.race([answered, sleep(REACHABLE_TIMEOUT_MS, false, { ref: false })]);
    },
    runs: (query) => list.page(query),
    count: (query) => list.count(query),
    facets: () => list.facets(),
    attention: () => attention.find(),
    live: (cursors, signal) => live(kernel, runs, cursors, signal),
    async allSteps(id) {
      const watch = new Watch(kernel, id, { keep: "all" });
      await watch.refresh();
      return cardsOf(watch.root.snapshot as RunSnapshot, watch.root.model.state);
    },
    failures: (id, step, limit) =>
      runs.look(id, ({ state }) => {
        const failures = [...((state.isPlan ? state.steps : state.maps).get(step)?.items?.failures.values() ?? [])];
        return failures
          .sort((a, b) => a.index - b.index)
          .slice(0, limit)
          .map((each) => failureRow(step, each));
      }),
    trail,
    async output(id) {
      const { summary } = await summarize(kernel, await kernel.get(id), {}, true);
      return summary.output === null ? null : excerpts.of(summary.output);
    },
    timeline: (id) => runs.look(id, async (run) => timelineOf(run, await run.history())),
    unit: (id, unit) => runs.look(id, (run) => unitDetail(session, excerpts, run, unit)),
    async diff(id, unit, ofTry) {
      // Making a diff takes long, and must not hold up the run's other readers.
      const [run, history] = await runs.look(id, async (each) => [each, await each.history()] as const);
      return excerpts.diff(await unitDiff(session, run, history, unit, ofTry));
    },
    questions: (id) => runs.look(id, ({ snapshot }) => questionsIn(snapshot.view)),
    question: (id, name) => evidenceOf(session, runs, excerpts, id, name),
    questionFate: (id, name) => fateOf(session, runs, id, name),
    async work(id, unit) {
      const works = (await session.planIfAny(id)) ? await diff(session, id, unit) : [];
      const shown = async (work: WorkView): Promise<Work> => {
        const digest = fingerprint([work.unit, work.diff]);
        return { ...work, diff: excerpts.diff(work.diff), digest, item: await labelOf(work) };
      };
      return Promise.all(works.map(shown));
    },
    workingAgent: async (id, unit) => workingAgent(session, id, unit) ?? null,
    artifact: async (id, name) => excerpts.of(await readArtifact(session, id, name)),
    log: (id, unit, signal) => unitLog(session, id, unit, signal),
    excerpts,
  };
}
