import { stepsReadBy } from "../order.ts";
import type { Command, MapStep, Step, UnitStep } from "../plan.ts";
import { isReference } from "../reference.ts";
import type { Location } from "../source.ts";
import type { CommandSource } from "../syntax/format.ts";
import { quote } from "../words.ts";
import type { Draft } from "./draft.ts";
import { commandWithUnitSettings } from "./gates.ts";
import type { Scope } from "./scope.ts";

export function readCleanup(command: CommandSource, step: UnitStep | MapStep, draft: Draft, scope: Scope): Command {
  const at = draft.at().in("cleanup");
  if (step.if)
    at.error("has no meaning for a step with `if`, which runs last", "Put the command in a further `if` step.");
  if (step.unit.worktree)
    at.error(
      "would run after the step's worktree is gone",
      "Make the step a group, and put `cleanup` on a step inside.",
    );
  return commandWithUnitSettings(command, at, step.unit, draft, scope);
}

/**
 * Refuses a `when`, `route` or `map` that reads a step with `cleanup`. A resume runs that step again and may get
 * another output, but the steps that it chose have already run.
 */
export function refuseBranchingOnCleanupStep(step: Step, at: Location, scope: Scope): void {
  const choices = {
    when: step.condition?.input,
    route: step.kind === "route" ? step.input : undefined,
    map: step.kind === "map" && "from" in step.over ? step.over.from : undefined,
  };
  for (const [key, reference = ""] of Object.entries(choices)) {
    const [id = ""] = isReference(reference) ? stepsReadBy([reference]) : [];
    if (!scope.steps.get(id)?.hasCleanup) continue;
    const fix = "Have a step without `cleanup` pass the value on, and read that.";
    at.in(key).error(
      `depends on the output of ${quote(id)}, which has \`cleanup\` and may give a different output after a resume`,
      fix,
    );
  }
}
