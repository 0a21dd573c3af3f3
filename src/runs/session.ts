import { join } from "node:path";
import { messageOf, PawlError } from "../base/errors.ts";
import { createPrivately } from "../base/sqlite.ts";
import type { LocalUnits } from "../engines/units.ts";
import { type FlowInput, planAt } from "../flow/input.ts";
import { runsPlan } from "../flow/run-labels.ts";
import { isPostgresUrl, Kernel, type RunFilter } from "../kernel/index.ts";
import type { Plan } from "../plan/plan.ts";
import { type Environment, homeFolders, projectRoot } from "../project/home.ts";
import { tracing } from "../telemetry/index.ts";
import { Summarizer } from "../views/model/summarizer.ts";
import { closeStore } from "../workspace/open-stores.ts";
import { chooseDatabase, type DatabaseChoice } from "./database.ts";
import type { Storage } from "./storage.ts";

export type { Labels } from "../flow/run-labels.ts";
export { runsPlan };

export interface AppOptions {
  cwd: string;
  env: Environment;
  /** The path of the bundled supervisor. */
  supervisor: string;
}

/** A root run's input also records the plan's source and the given params, so that `rerun` can freeze it again. */
export interface StoredInput extends FlowInput {
  source?: { files: string[]; engine?: string; given: string[] };
}

/** The plan hash of a scheduled run whose task did not load. */
export const NO_PLAN = "";

/** The state that the operations share. Each part is opened when it is first needed. */
export class Session {
  readonly cwd: string;
  readonly env: Environment;
  readonly stateFolder: string;
  /** Holds a folder of logs and other files for each run. */
  readonly runsFolder: string;
  /** Plans that this process has frozen or decoded, by hash. */
  readonly plans = new Map<string, Plan>();
  /** The runs that this process has frozen, and which therefore reflect the current configuration. */
  readonly started = new Set<string>();
  /** The storage options that a worker's modules ask for. They must be set before the kernel is opened. */
  storage: Storage = {};
  readonly #supervisor: string;
  #choice: DatabaseChoice | undefined;
  #kernel: Kernel | undefined;
  #units: Promise<LocalUnits> | undefined;

  constructor({ cwd, env, supervisor }: AppOptions) {
    this.cwd = cwd;
    this.env = env;
    this.#supervisor = supervisor;
    this.stateFolder = homeFolders(env).state;
    this.runsFolder = join(this.stateFolder, "runs");
  }

  /** The database's location for display: the path of the SQLite file, or a URL without its password. */
  get database(): string {
    return this.#database.shown;
  }

  /** Whether other machines may use the database. */
  get isShared(): boolean {
    return isPostgresUrl(this.#database.location);
  }

  get usesApplicationDatabase(): boolean {
    return this.#database.isOwnedByApp;
  }

  get hasDefaultDatabase(): boolean {
    return this.#database.isDefault;
  }

  /**
   * The runs that `list` and "latest" consider: this project's, plus those with no project in an application's
   * database.
   */
  get scope(): RunFilter["scope"] {
    const project = projectRoot(this.cwd);
    return this.#database.isOwnedByApp ? [project, null] : project;
  }

  /** Takes the value of `--database`, before the kernel is opened. */
  useDatabase(given: string): void {
    this.#choice = chooseDatabase(this, given);
  }

  get kernel(): Kernel {
    this.#kernel ??= this.#open();
    return this.#kernel;
  }

  units(): Promise<LocalUnits> {
    const options = { folder: this.runsFolder, env: this.env, supervisor: this.#supervisor };
    this.#units ??= import("../engines/units.ts").then(({ createUnits }) => createUnits(options));
    return this.#units;
  }

  input(id: string): Promise<StoredInput> {
    return this.kernel.value(id, 1) as Promise<StoredInput>;
  }

  async plan(hash: string): Promise<Plan> {
    const known = this.plans.get(hash);
    if (known) return known;
    if (hash === NO_PLAN) {
      throw new PawlError("TICK_FAILED", "This run never began, because its scheduled task did not load", {
        hint: "Fix the task. Then wait for the next tick, or start it with `pawl run`.",
      });
    }
    const { decodePlan } = await import("../plan/decode.ts");
    const plan = decodePlan((await this.kernel.blob(hash)) ?? "", hash);
    this.plans.set(hash, plan);
    return plan;
  }

  /** A run's own plan, which for a child is embedded in the root's. */
  async planOf(id: string): Promise<Plan> {
    const { plan, path } = await this.input(id);
    return planAt(await this.plan(plan), path);
  }

  async planIfAny(id: string): Promise<Plan | undefined> {
    const hasPlan = runsPlan(await this.kernel.get(id)) && (await this.input(id)).plan !== NO_PLAN;
    return hasPlan ? this.planOf(id) : undefined;
  }

  async close(): Promise<void> {
    (await this.#units)?.close();
    await this.#kernel?.close();
    closeStore(this.stateFolder);
  }

  get #database(): DatabaseChoice {
    this.#choice ??= chooseDatabase(this, undefined);
    return this.#choice;
  }

  #open(): Kernel {
    const [observer, listener] = [tracing(this.env, () => this.kernel), new Summarizer(() => this.kernel)];
    const options = { ...this.storage, observer, listener };
    const { location, isDefault, isOwnedByApp } = this.#database;
    if (!isDefault) return new Kernel({ ...options, database: location, mustExist: isOwnedByApp });
    try {
      createPrivately(this.database);
    } catch (error) {
      throw new PawlError("STORE_FAILED", `Pawl cannot keep its state in ${this.stateFolder}: ${messageOf(error)}`, {
        hint: "Make room on that disk and make the folder writable, or set PAWL_HOME to another.",
      });
    }
    return new Kernel({ ...options, database: this.database });
  }
}
