import type { Plan, Step } from "../plan.ts";
import { headOf } from "./context.ts";
import type { Draft } from "./draft.ts";
import type { Scope } from "./scope.ts";

/** Compiles the steps inside a group into a plan, which has the file's params and defaults. */
export function groupPlan(draft: Draft, scope: Scope, compileSteps: (inside: Scope) => Step[]): Plan | undefined {
  const { id, item = scope.item } = draft;
  const inside: Scope = { ...scope, group: id, item, engines: scope.engines.fork(), results: new Map(scope.results) };
  return scope.composer.embedGroup(id, draft.at().in("steps"), () => {
    const steps = compileSteps(inside);
    const engines = Object.fromEntries(inside.engines.used);
    return { ...headOf(id, scope.config), group: true, params: scope.params ?? {}, budget: {}, engines, steps };
  });
}
