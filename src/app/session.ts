import { closeSync, mkdirSync, openSync } from "node:fs";
import { join } from "node:path";
import { messageOf, PawlError } from "../base/errors.ts";
import { type FlowInput, planAt } from "../flow/input.ts";
import { Kernel } from "../kernel/index.ts";
import type { Plan } from "../plan/plan.ts";
import type { LocalUnits } from "../units/index.ts";
import { type Environment, homeFolders } from "./home.ts";

export interface AppOptions {
  cwd: string;
  env: Environment;
  /** The path of the bundled keeper. */
  keeper: string;
}

/** A root run's input also says where its plan came from and which params were given, so that `rerun` can freeze it again. */
export interface StoredInput extends FlowInput {
  source?: { files: string[]; engine?: string; given: string[] };
}

/** What every run is labelled with. */
export type Labels = { name: string; folder: string };

/** What the operations share. Each part is opened when it is first needed. */
export class Session {
  readonly cwd: string;
  readonly env: Environment;
  readonly stateFolder: string;
  /** Holds a folder of logs and other files for each run. */
  readonly runsFolder: string;
  /** Plans that this process has frozen or decoded, by hash. */
  readonly plans = new Map<string, Plan>();
  /** The runs that this process has frozen, under the configuration as it is now. */
  readonly started = new Set<string>();
  readonly #keeper: string;
  #kernel: Kernel | undefined;
  #units: Promise<LocalUnits> | undefined;

  constructor({ cwd, env, keeper }: AppOptions) {
    this.cwd = cwd;
    this.env = env;
    this.#keeper = keeper;
    this.stateFolder = homeFolders(env).state;
    this.runsFolder = join(this.stateFolder, "runs");
  }

  get database(): string {
    return join(this.stateFolder, "pawl.db");
  }

  get kernel(): Kernel {
    this.#kernel ??= this.#open();
    return this.#kernel;
  }

  units(): Promise<LocalUnits> {
    const options = { folder: this.runsFolder, env: this.env, keeper: this.#keeper };
    this.#units ??= import("../units/index.ts").then(({ createUnits }) => createUnits(options));
    return this.#units;
  }

  input(id: string): Promise<StoredInput> {
    return this.kernel.value(id, 1) as Promise<StoredInput>;
  }

  async plan(hash: string): Promise<Plan> {
    const known = this.plans.get(hash);
    if (known) return known;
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

  async close(): Promise<void> {
    (await this.#units)?.close();
    await this.#kernel?.close();
  }

  #open(): Kernel {
    if (this.env.PAWL_DATABASE_URL) {
      throw new PawlError("UNSUPPORTED", "PAWL_DATABASE_URL is set, and this version of Pawl has no PostgreSQL store", {
        hint: "Unset it to use the SQLite file.",
      });
    }
    try {
      // SQLite gives its other files the mode of this one.
      mkdirSync(this.stateFolder, { recursive: true, mode: 0o700 });
      closeSync(openSync(this.database, "a", 0o600));
    } catch (error) {
      throw new PawlError("STORE_FAILED", `Pawl cannot keep its state in ${this.stateFolder}: ${messageOf(error)}`, {
        hint: "Set PAWL_HOME to a folder that you can write.",
      });
    }
    return new Kernel({ database: this.database });
  }
}
