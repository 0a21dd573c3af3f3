// The interpreter, joined to this machine: its folders, its configuration and its processes.

import { hostname } from "node:os";
import { messageOf, PawlError } from "../base/errors.ts";
import { statOf } from "../base/files.ts";
import type { Json } from "../base/json.ts";
import type { LocalUnits } from "../engines/units.ts";
import type { FlowInput } from "../flow/input.ts";
import { interpreter } from "../flow/interpret.ts";
import type { MachineLimits } from "../flow/limits/slots.ts";
import type { Services } from "../flow/scope.ts";
import { BlockedError, type Kernel, type Workflow } from "../kernel/index.ts";
import type { Plan } from "../plan/plan.ts";
import type { Environment } from "../project/home.ts";
import { tracedUnits } from "../telemetry/units.ts";
import { ArtifactStore } from "../workspace/artifacts/store.ts";
import { digestEnv, workspacesFor } from "./files/workspaces.ts";
import { type Placement, unitsFor } from "./placement.ts";

const PLANS_KEPT = 32;
/** A worker takes hundreds of items a second, and need not parse the configuration for each. */
const LIMITS_KEPT_MS = 1000;

export interface InterpreterOptions extends Placement {
  units: LocalUnits;
  records: Services["records"];
  /** The database that the runs are in, through which files travel. A program's plans have no way to it. */
  kernel?: Kernel;
  env: Environment;
  /** Runs work here, wherever they were started. */
  folder?: string;
  /** Those that are already decoded, by hash. */
  plans?: Map<string, Plan>;
  /** The variables of a program's unit, whose values may be stored nowhere. */
  withheld?: Map<string, string>;
  /** In place of those in the configuration. */
  limits?: MachineLimits;
}

export async function machineLimits(cwd: string, env: Environment): Promise<MachineLimits> {
  const { loadConfig } = await import("../project/config.ts");
  const { engines, workflow } = loadConfig({ cwd, env });
  const capped = Object.entries(engines).flatMap(([name, { concurrency }]) =>
    concurrency ? [[name, concurrency] as const] : [],
  );
  return { maxConcurrency: workflow.maxConcurrency, engines: new Map(capped) };
}

/** What is wrong with this machine is no fault of the run, so it blocks the run and does not fail it. */
function folderResolver({ env, folder: given, limits: fixed }: InterpreterOptions): Services["resolveFolder"] {
  let last: { folder: string; at: number; limits: MachineLimits } | undefined;
  return async (stored) => {
    const folder = given ?? stored;
    if (!statOf(folder)?.isDirectory()) {
      throw new BlockedError(`The run works in ${folder}, and there is no such folder on ${hostname()}`, {
        code: "FOLDER_MISSING",
        hint: "Put the project there, or name its place on that machine with `pawl worker --folder`. Then resume.",
      });
    }
    if (fixed) return { folder, limits: fixed };
    if (last?.folder === folder && performance.now() - last.at < LIMITS_KEPT_MS) return last;
    const limits = await machineLimits(folder, env).catch((error: PawlError) => {
      const hint = "Mend the configuration on that machine, then resume.";
      throw new BlockedError(`On ${hostname()}: ${messageOf(error)}`, { code: error.code, hint });
    });
    last = { folder, at: performance.now(), limits };
    return last;
  };
}

function planReader(plans: Map<string, Plan>): Services["plan"] {
  return async (hash, run) => {
    const known = plans.get(hash);
    if (known) return known;
    const text = await run.blob(hash);
    const plan = (await import("../plan/decode.ts")).decodePlan(text ?? "", hash);
    if (plans.size >= PLANS_KEPT) plans.delete(plans.keys().next().value as string);
    plans.set(hash, plan);
    return plan;
  };
}

/** The workflow that runs every frozen plan on this machine. */
export function localInterpreter(options: InterpreterOptions): Workflow<FlowInput, Json> {
  const { records, kernel, plans = new Map() } = options;
  const units = tracedUnits(unitsFor(options.units, options));
  const workspaces = workspacesFor(options.units, options.withheld);
  return interpreter({
    plan: planReader(plans),
    resolveFolder: folderResolver(options),
    units: () => units,
    async workspace(files, { queue }) {
      // A rerun starts from checkpoints that only one machine has.
      const moves = options.isShared && queue !== null && files.input?.branch !== undefined && !files.input.rerun;
      if (!moves && !files.queuesWorktrees) return workspaces.open(files);
      if (kernel) return (await import("./files/travel.ts")).openForTravel(kernel, workspaces, files, moves);
      if (!files.queuesWorktrees) return workspaces.open(files);
      throw new PawlError("USAGE", "A map with both a queue and worktrees cannot run under a workflow in code", {
        hint: "Remove one of the two, or start it with `pawl run`.",
      });
    },
    async mocks(root, given) {
      const [{ Mocks }, { mocking }] = await Promise.all([
        import("./dry-run/mocks.ts"),
        import("./dry-run/services.ts"),
      ]);
      return mocking(new Mocks(root, given));
    },
    artifacts: new ArtifactStore(options.units.host.folders.root),
    digestEnv,
    records,
  });
}
