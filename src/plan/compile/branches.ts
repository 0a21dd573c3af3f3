import { referencesOf, stepsReadBy, targetsOf } from "../order.ts";
import type { Step } from "../plan.ts";
import { isReference } from "../reference.ts";
import type { Location } from "../source.ts";

/**
 * Warns about a step that looks like part of one branch of a route but runs after any. A route skips only the targets
 * that it did not choose, and not a step that lies between two targets or reads one of them.
 */
export function warnOfOneBranch(step: Step, earlier: Step[], at: Location): void {
  const routes = earlier.filter((each) => each.kind === "route");
  if (step.if || step.needs || step.condition || routes.some((route) => targetsOf(route).includes(step.id))) return;
  const read = stepsReadBy(Object.values(referencesOf(step)).flat().filter(isReference));
  for (const route of routes) {
    const targets = [...new Set(targetsOf(route))].filter((id) => id !== null);
    const above = earlier.filter(({ id }) => targets.includes(id)).map(({ id }) => id);
    const readTargets = targets.filter((id) => read.includes(id));
    const isBetween = above.length > 0 && above.length < targets.length;
    const followed = readTargets.length === 1 ? readTargets[0] : isBetween && readTargets.length === 0 && above.at(-1);
    if (targets.length < 2 || !followed) continue;
    const afterAny = isBetween
      ? `move it below ${targets.filter((id) => !above.includes(id)).join(" and ")}`
      : `add needs: [${above.join(", ")}]`;
    at.warn(
      `follows ${followed}, and runs whichever branch the route ${route.id} takes`,
      `To run it only after ${followed}, add needs: [${followed}] or put the two in a group. To run it after any branch, ${afterAny}.`,
    );
  }
}
