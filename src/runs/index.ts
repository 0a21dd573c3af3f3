// This module gathers the operations that the CLI, the MCP server and the dashboard share. Each operation imports its
// code on demand, because start-up is most of a short command's time.
import type { Problem } from "../base/errors.ts";
import type { Json, JsonObject } from "../base/json.ts";
import type { Answer } from "../flow/notes.ts";
import type { Hit } from "../library/operations/assets.ts";
import type { CheckedFile } from "../library/operations/check.ts";
import { type ImproveOperations, improveOperations } from "../library/operations/improve/index.ts";
import { type LibraryOperations, libraryOperations } from "../library/operations/index.ts";
import { type ShareOperations, shareOperations } from "../library/operations/share/index.ts";
import type { Budget } from "../plan/plan.ts";
import type { DataCode } from "../project/data.ts";
import { find, type ListOptions, list, outputBytes, outputPieces, outputText, view } from "../views/inspect/runs.ts";
import { Watch } from "../views/inspect/watch.ts";
import type { LogOptions } from "../views/logs/index.ts";
import type { LogEntry, ProgressEntry, RunSummary, RunView, RunWatch } from "../views/types.ts";
import type { Answered, QuestionFilter } from "./approvals/questions.ts";
import type { Brief, Question, Receipt, Report } from "./asks/views.ts";
import type { Attachment, Told } from "./contact.ts";
import type { Dashboard } from "./dashboard/index.ts";
import type { Finding } from "./doctor.ts";
import type { ResumeOptions } from "./drive.ts";
import type { AdvanceOptions } from "./driver/advance.ts";
import type { ArtifactList } from "./files/artifacts.ts";
import type { WorkspaceOptions } from "./files/input.ts";
import type { RewindOptions, Rewound } from "./files/views.ts";
import type { DriveOptions } from "./follow.ts";
import type { Rerun, RerunOptions } from "./rerun/index.ts";
import { type AppOptions, Session } from "./session.ts";
import type { GivenParams, Loaded, LoadOptions } from "./start.ts";
import type { Try } from "./tries.ts";
import type { ScheduleView } from "./workers/schedules.ts";
import type { ServeOptions, Serving, WorkerNews } from "./workers/serve.ts";
import type { Manager, Service } from "./workers/service.ts";
import { checkWorkspace, type WorktreeOperations, worktreeOperations } from "./worktrees/index.ts";

export type { Plan, Step } from "../plan/plan.ts";
export { FAILURE_REASONS } from "../plan/reasons.ts";
export { projectRoot } from "../project/home.ts";
export type * from "../views/dashboard/views.ts";
export { briefsIn, questionsIn, signalsIn } from "../views/inspect/asks.ts";
export type * from "../views/types.ts";
export type * from "./asks/views.ts";
export type { Work } from "./dashboard/index.ts";
export { resolveDatabase } from "./database.ts";
export type { Restored, TurnOptions } from "./files/views.ts";
export type { Try } from "./tries.ts";
export type * from "./worktrees/views.ts";
export type { Answered, Dashboard, DriveOptions, Hit, Loaded, Manager, Rerun, ScheduleView, WorkerNews };

export interface App extends LibraryOperations, ShareOperations, ImproveOperations {
  /**
   * Switches to an application's database, and returns its name in a form that is safe to show. Call it before any
   * other operation.
   */
  useDatabase(fileOrUrl: string): string;
  /** Starts the supervisor, so that it boots while a workflow is parsed. */
  warm(): void;
  /** Freezes a file or a ref into a plan. Nothing is stored. */
  load(target: string, options: LoadOptions): Promise<Loaded>;
  workflowText(target: string): Promise<string>;
  check(paths: string[]): Promise<CheckedFile[]>;
  /** Checks the params, stores a pending run and returns its id. */
  start(
    loaded: Loaded,
    params: GivenParams,
    options?: WorkspaceOptions & { queue?: string; idempotencyKey?: string; mocks?: JsonObject },
  ): Promise<string>;
  /** Returns the run that an earlier `start` of this workflow made with this key. */
  startedWith(loaded: Loaded, idempotencyKey: string): Promise<string | undefined>;
  /** Returns the queue whose workers drive the run's tree, if it has one. */
  queueOf(id: string): Promise<string | undefined>;
  /** Returns the id of the run that a unique prefix names, or else of this project's latest run. */
  find(prefix?: string): Promise<string>;
  /** Reopens the steps that stopped the run's tree, and raises its budget. It returns notices to show the user. */
  reopen(id: string, budget: Budget, options?: ResumeOptions): Promise<string[]>;
  /** Drives the run until its tree stops, parks or is interrupted. A queued run is only followed. */
  drive(id: string, options: DriveOptions): Promise<void>;
  /** Returns a watch that reports what happens in the run from now on. */
  watch(id: string): RunWatch;
  view(id: string, options: { outputs: boolean }): Promise<RunView>;
  list(options: ListOptions): Promise<RunSummary[]>;
  /** Returns every try of a step, an item or a round, with its prompts, its result, its diff and its verdicts. */
  tries(id: string, unit: string): Promise<Try[]>;
  /** Returns the output of a run or a step as JSON text. */
  outputText(id: string, step?: string): Promise<string>;
  /** Yields the text of `outputText` in pieces. It yields none if there is no output. */
  outputPieces(id: string, step?: string): AsyncGenerator<string>;
  /** Returns the size of the run's output without loading it. */
  outputBytes(id: string): Promise<number>;
  logs(id: string, options: LogOptions): AsyncIterable<LogEntry>;
  /**
   * Waits until every process of the run and its descendants is gone. It returns the id of the cleanup run, if there
   * was one.
   */
  cancel(id: string): Promise<string | undefined>;
  /** Stores a signal. In the result, `drive` is true if no process holds the run, so the caller should drive it. */
  signal(id: string, name: string, data: Json): Promise<{ root: string; drive: boolean; redacted: boolean }>;
  /** Returns the open questions to a person, each with its result and its diff. */
  questions(id: string, filter: QuestionFilter): Promise<Question[]>;
  /** Stores a person's verdict. `step` may be left out when one question is open. `drive` is as for `signal`. */
  answer(id: string, step: string | undefined, verdict: Answer): Promise<Answered>;
  /** Allows these commands, and continues the agents that are waiting because they were refused one. */
  allow(id: string, commands: string[], hint?: string): Promise<void>;
  /** Stores a person's answer to an `ask` step or to an agent's question. */
  reply(id: string, step: string | undefined, text: string): Promise<Answered>;
  /** Gives a working agent a message. */
  tell(id: string, unit: string, text: string): Promise<Told>;
  /**
   * Stops an agent, and returns the command that opens its conversation. The caller holds the conversation until this
   * process ends.
   */
  attach(id: string, unit: string): Promise<Attachment>;
  /** Returns the artifacts folder of the run's tree, and the files in it. */
  artifacts(id: string): Promise<ArtifactList>;
  /** Returns the `engine: driver` units that are ready in this view of a run, or only the named one. */
  briefs(run: RunView, unit?: string): Promise<Brief[]>;
  /** Checks and stores the result of a brief. Call `advance` afterwards, so that the run takes it. */
  report(id: string, unit: string, report: Report): Promise<Receipt>;
  /** Has another process drive the run, and waits until the run stops or needs the caller again. */
  advance(id: string, options: AdvanceOptions): Promise<void>;
  /** Reads a file or a stream, up to the size limit of a result. */
  readResult(source: string | AsyncIterable<Buffer>): Promise<string>;
  planRerun(id: string, options: RerunOptions): Promise<Rerun>;
  /** Puts a run's folder back as it was after a step, or before the run. */
  rewind(id: string, options: RewindOptions): Promise<Rewound>;
  /** Returns the run of this project whose files were last put back. */
  lastRewound(): Promise<string>;
  dryRun(
    loaded: Loaded,
    params: GivenParams,
    options: { mock?: JsonObject },
  ): Promise<{ run: RunView; progress: ProgressEntry[] }>;
  serve(options: ServeOptions): Promise<Serving>;
  enableSchedule(
    task: string,
    queue: string,
  ): Promise<{ schedules: ScheduleView[]; removed: number; warnings: Problem[] }>;
  disableSchedule(task: string): Promise<ScheduleView[]>;
  schedules(): Promise<ScheduleView[]>;
  /**
   * Returns a service file with which the operating system keeps a worker running. `pawl` is the command that starts
   * this program.
   */
  service(manager: Manager, pawl: string[], queue: string): Promise<Service>;
  /** Opens the dashboard's queries. It rejects if the database cannot be reached. */
  dashboard(): Promise<Dashboard>;
  doctor(): Promise<Finding[]>;
  readData(path: string, code: DataCode): Promise<Json>;
  worktrees: WorktreeOperations;
  close(): Promise<void>;
}

export function createApp(options: AppOptions): App {
  const session = new Session(options);
  return {
    ...libraryOperations(session),
    ...shareOperations(session),
    ...improveOperations(session),
    useDatabase(fileOrUrl) {
      session.useDatabase(fileOrUrl);
      return session.database;
    },
    warm: () => void session.units().then((units) => units.warm()),
    load: async (target, how) => (await import("./start.ts")).load(session, target, how),
    workflowText: async (target) => (await import("../library/workflows/index.ts")).workflowText(target, session),
    check: async (paths) => (await import("../library/workflows/index.ts")).checkPaths(paths, session),
    async start(loaded, params, { queue, idempotencyKey, mocks, ...where } = {}) {
      const { inputFor, store } = await import("./start.ts");
      const input = inputFor(loaded, params, session.cwd, { ...where, startedBy: session.env.PAWL_RUN_ID });
      await checkWorkspace(session, loaded.plan, input);
      if (mocks) (await import("./dry-run/mocks.ts")).checkMocks(loaded.plan, mocks);
      return store(session, loaded, { ...input, mocks }, { queue, idempotencyKey });
    },
    startedWith: async (...given) => (await import("./start.ts")).startedWith(session, ...given),
    queueOf: async (id) => (await session.kernel.root(id)).queue ?? undefined,
    find: (prefix) => find(session, prefix),
    reopen: async (...given) => (await import("./drive.ts")).reopen(session, ...given),
    drive: async (id, how) => (await import("./drive.ts")).drive(session, id, how),
    watch: (id) => new Watch(session.kernel, id, { since: Date.now() }),
    view: (id, { outputs }) => view(session, id, outputs),
    list: (how) => list(session, how),
    outputPieces: (id, step) => outputPieces(session, id, step),
    tries: async (id, unit) => (await import("./tries.ts")).tries(session, id, unit),
    outputText: (id, step) => outputText(session, id, step),
    outputBytes: (id) => outputBytes(session, id),
    async *logs(id, how) {
      yield* (await import("../views/logs/index.ts")).logs(session, id, how);
    },
    cancel: async (id) => (await import("./control.ts")).cancel(session, id),
    signal: async (id, name, data) => (await import("./control.ts")).signal(session, id, name, data),
    questions: async (id, filter) => (await import("./approvals/questions.ts")).questions(session, id, filter),
    answer: async (...given) => (await import("./approvals/questions.ts")).answer(session, ...given),
    allow: async (...given) => (await import("./approvals/allow.ts")).allowCommands(session, ...given),
    reply: async (...given) => (await import("./approvals/questions.ts")).reply(session, ...given),
    tell: async (...given) => (await import("./contact.ts")).tell(session, ...given),
    attach: async (...given) => (await import("./contact.ts")).attach(session, ...given),
    artifacts: async (id) => (await import("./files/artifacts.ts")).listArtifacts(session, id),
    briefs: async (run, unit) => (await import("./driver/briefs.ts")).briefs(session, run, unit),
    report: async (...given) => (await import("./driver/briefs.ts")).report(session, ...given),
    advance: async (id, how) => (await import("./driver/advance.ts")).advance(session.kernel, id, how),
    readResult: async (source) => (await import("./driver/result.ts")).readResult(session.cwd, source),
    planRerun: async (id, how) => (await import("./rerun/index.ts")).planRerun(session, id, how),
    rewind: async (id, how) => (await import("./files/rewind.ts")).rewind(session, id, how),
    lastRewound: async () => (await import("./files/rewind.ts")).lastRewound(session),
    dryRun: async (loaded, params, { mock = {} }) =>
      (await import("./dry-run/index.ts")).dryRun(session, loaded, params, mock),
    serve: async (how) => (await import("./workers/serve.ts")).serve(session, how),
    enableSchedule: async (task, queue) => (await import("./workers/schedules.ts")).enable(session, task, queue),
    disableSchedule: async (task) => (await import("./workers/schedules.ts")).disable(session, task),
    schedules: async () => (await import("./workers/schedules.ts")).listSchedules(session),
    service: async (...given) => (await import("./workers/service.ts")).serviceFor(session, ...given),
    dashboard: async () => (await import("./dashboard/index.ts")).openDashboard(session),
    doctor: async () => (await import("./doctor.ts")).doctor(session),
    readData: async (path, code) => (await import("../project/data.ts")).readData(session.cwd, path, code),
    worktrees: worktreeOperations(session),
    close: () => session.close(),
  };
}
