// The operations that every face shares. Each loads only what it needs, because start-up is most of a short command.
import type { Json, JsonObject } from "../base/json.ts";
import type { Budget } from "../plan/plan.ts";
import type { Finding } from "./doctor.ts";
import type { DriveOptions } from "./drive.ts";
import type { LogOptions } from "./inspect/logs.ts";
import { find, type ListOptions, list, output, view } from "./inspect/runs.ts";
import { Watch } from "./inspect/watch.ts";
import type { Rerun } from "./rerun/index.ts";
import { type AppOptions, Session } from "./session.ts";
import type { CheckedFile } from "./sources/index.ts";
import type { GivenParams, Loaded, LoadOptions } from "./start.ts";
import type { Happening, LogEntry, RunSummary, RunView, RunWatch } from "./views.ts";

export type { Plan, Step } from "../plan/plan.ts";
export { projectRoot } from "./home.ts";
export type * from "./views.ts";
export type { Loaded };

export interface App {
  /** Starts the keeper, so that it boots while a workflow is parsed. */
  warm(): void;
  /** Freezes a file or a ref. Nothing is stored. */
  load(target: string, options: LoadOptions): Promise<Loaded>;
  check(paths: string[]): Promise<CheckedFile[]>;
  /** Checks the params, stores a pending run and returns its id. */
  start(loaded: Loaded, params: GivenParams): Promise<string>;
  /** The run that a unique prefix names, or else this project's latest. */
  find(prefix?: string): Promise<string>;
  /** Opens again what stopped the run's tree, and raises its budget. A completed run is left as it is. */
  reopen(id: string, budget: Budget): Promise<void>;
  /** Until the run's tree stops, parks or is interrupted. */
  drive(id: string, options: DriveOptions): Promise<void>;
  /** Tells of what happens from now on. */
  watch(id: string): RunWatch;
  view(id: string, options: { outputs: boolean }): Promise<RunView>;
  list(options: ListOptions): Promise<RunSummary[]>;
  output(id: string, step?: string): Promise<Json>;
  logs(id: string, options: LogOptions): AsyncIterable<LogEntry>;
  /** Returns when every process of the run and its descendants is gone. */
  cancel(id: string): Promise<void>;
  /** `drive` says that no process holds the run, so the caller should drive it. */
  signal(id: string, name: string, data: Json): Promise<{ root: string; drive: boolean }>;
  planRerun(id: string, options: { from?: string }): Promise<Rerun>;
  dryRun(
    loaded: Loaded,
    params: GivenParams,
    options: { mock?: JsonObject },
  ): Promise<{ run: RunView; happenings: Happening[] }>;
  doctor(): Promise<Finding[]>;
  readData(path: string): Promise<Json>;
  close(): Promise<void>;
}

export function createApp(options: AppOptions): App {
  const session = new Session(options);
  return {
    warm: () => void session.units().then((units) => units.warm()),
    load: async (target, how) => (await import("./start.ts")).load(session, target, how),
    check: async (paths) => (await import("./sources/index.ts")).checkPaths(paths, session),
    async start(loaded, params) {
      const { inputFor, store } = await import("./start.ts");
      return store(session, loaded, inputFor(loaded, params, session.cwd));
    },
    find: (prefix) => find(session, prefix),
    reopen: async (id, budget) => (await import("./drive.ts")).reopen(session, id, budget),
    drive: async (id, how) => (await import("./drive.ts")).drive(session, id, how),
    watch: (id) => new Watch(session.kernel, id, { since: Date.now() }),
    view: (id, { outputs }) => view(session, id, outputs),
    list: (how) => list(session, how),
    output: (id, step) => output(session, id, step),
    async *logs(id, how) {
      yield* (await import("./inspect/logs.ts")).logs(session, id, how);
    },
    cancel: async (id) => (await import("./control.ts")).cancel(session, id),
    signal: async (id, name, data) => (await import("./control.ts")).signal(session, id, name, data),
    planRerun: async (id, { from }) => (await import("./rerun/index.ts")).planRerun(session, id, from),
    dryRun: async (loaded, params, { mock = {} }) =>
      (await import("./rehearsal/index.ts")).dryRun(session, loaded, params, mock),
    doctor: async () => (await import("./doctor.ts")).doctor(session),
    readData: async (path) => (await import("./data.ts")).readData(session.cwd, path),
    close: () => session.close(),
  };
}
