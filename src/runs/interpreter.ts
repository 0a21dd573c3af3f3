// Connects the interpreter to this machine's folders, configuration and processes.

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
import { type Deployment, unitsFor } from "./deployment.ts";
import { digestEnv, workspacesFor } from "./files/workspaces.ts";

const MAX_CACHED_PLANS = 32;
/** Limits are cached because a worker may take hundreds of items a second. */
const LIMITS_CACHE_MS = 1000;

export interface InterpreterOptions extends Deployment {
  units: LocalUnits;
  records: Services["records"];
  /**
   * The runs' database, which carries files between machines. It is not available to plans under a TypeScript workflow.
   */
  kernel?: Kernel;
  env: Environment;
  /** Overrides the folder in which runs were started. */
  folder?: string;
  /** The plans that are already decoded, by hash. */
  plans?: Map<string, Plan>;
  /** Variables that a TypeScript workflow passed to a unit. Their values must never be stored. */
  withheld?: Map<string, string>;
  /** Overrides the limits in the configuration. */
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

/** A problem with this machine is not the run's fault, so it blocks the run instead of failing it. */
function folderResolver({ env, folder: given, limits: fixed }: InterpreterOptions): Services["resolveFolder"] {
  let last: { folder: string; at: number; limits: MachineLimits } | undefined;
  return async (stored) => {
    const folder = given ?? stored;
    if (!statOf(folder)?.isDirectory()) {
      throw new BlockedError(`The run works in ${folder}, and there is no such folder on ${hostname()}`, {
        code: "FOLDER_MISSING",
        hint: "Put the project there, or give its path on that machine with `pawl worker --folder`. Then resume.",
      });
    }
    if (fixed) return { folder, limits: fixed };
    if (last?.folder === folder && performance.now() - last.at < LIMITS_CACHE_MS) return last;
    const limits = await machineLimits(folder, env).catch((error: PawlError) => {
      const hint = "Fix the configuration on that machine, then resume.";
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
    if (plans.size >= MAX_CACHED_PLANS) plans.delete(plans.keys().next().value as string);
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
      const [{ Mocks }, { mockLookup }] = await Promise.all([
        import("./dry-run/mocks.ts"),
        import("./dry-run/services.ts"),
      ]);
      return mockLookup(new Mocks(root, given));
    },
    artifacts: new ArtifactStore(options.units.host.folders.root),
    digestEnv,
    records,
  });
}
