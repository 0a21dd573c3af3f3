import { PawlError } from "../../base/errors.ts";
import { engineNames, resolveEngine } from "../../plan/compile/engines.ts";
import type { Config } from "../../plan/config.ts";
import { knowsCost } from "../../plan/cost.ts";
import type { Plan } from "../../plan/plan.ts";
import { plansIn } from "../../plan/tree.ts";
import { quote, suggest } from "../../plan/words.ts";
import type { Assignment } from "../../process/unit.ts";
import { loadConfig } from "../../project/config.ts";
import type { Caller } from "../../project/files.ts";
import { rootsOf } from "../operations/roots.ts";
import { projectSettings } from "../operations/share/settings.ts";
import { isTrusted } from "../share/trust.ts";
import { machineOf } from "./machine.ts";

/** Checks the name that was given to `--engine`. */
export function checkEngineName(name: string, config: Config): void {
  if (engineNames(config).includes(name)) return;
  const hint = suggest(name, engineNames(config));
  throw new PawlError("NO_ENGINE", `--engine names ${quote(name)}, which is not a configured engine`, { hint });
}

/** Resolves the engine that takes over the rest of a plan's work, using the current configuration. */
export function engineToMoveTo(name: string, plan: Plan, caller: Caller): Assignment {
  const config = loadConfig(caller);
  checkEngineName(name, config);
  const { engine, choice } = resolveEngine(name, machineOf(caller, config));
  const settings = projectSettings(caller, config, { engines: [[name, engine]], isSandboxed: false });
  if (!settings.every((each) => isTrusted(rootsOf(caller), each))) {
    throw new PawlError(
      "UNTRUSTED",
      `The engine ${quote(name)} is a plugin of the project's that is new or has changed`,
      {
        hint: "Name it in a workflow, and allow it with: pawl trust <workflow>",
      },
    );
  }
  // The driver's work is recorded as briefs and reports, so it is not interchangeable with another engine's.
  if (
    engine.kind === "driver" ||
    plansIn(plan).some(({ engines }) => Object.values(engines).some(({ kind }) => kind === "driver"))
  ) {
    throw new PawlError("USAGE", "Work cannot be moved to or from the driver", {
      hint: `Start a new run with --engine ${name}.`,
    });
  }
  if (!knowsCost(engine, choice) && plansIn(plan).some(({ budget }) => budget.maxCostUsd !== undefined)) {
    throw new PawlError(
      "CONFIG_INVALID",
      `max_cost_usd cannot be enforced: the cost of the engine ${quote(name)} is unknown`,
      {
        hint: "Give that engine its `prices` in pawl.yaml.",
      },
    );
  }
  return { engine, choice };
}
