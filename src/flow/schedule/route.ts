import { asText, type Json } from "../../base/json.ts";
import { WorkflowError } from "../../kernel/index.ts";
import { targetsOf } from "../../plan/order.ts";
import type { Plan, RouteStep, Step } from "../../plan/plan.ts";
import { NEEDS_RERUN } from "../errors.ts";
import { refuseRedacted } from "../redacted.ts";
import { read, truncate } from "../references.ts";
import type { Scope } from "../scope.ts";

/** Tracks which steps of one run its routes skip. */
export class Routing {
  readonly #plan: Plan;
  readonly #targets: Set<string | null>;
  readonly #chosen = new Set<string>();
  readonly skipped = new Set<string>();

  constructor(plan: Plan) {
    this.#plan = plan;
    const routes = plan.steps.filter((step) => step.kind === "route");
    this.#targets = new Set(routes.flatMap(targetsOf));
  }

  /** Decides whether a step is skipped. Call it once for each step, after all its dependencies have ended. */
  skips({ id, needs = [] }: Step): boolean {
    const unchosen = this.#targets.has(id) && !this.#chosen.has(id);
    if (unchosen || (needs.length > 0 && needs.every((need) => this.skipped.has(need)))) this.skipped.add(id);
    return this.skipped.has(id);
  }

  /** Predicts which of these unstarted steps the routes so far have ruled out. */
  predictSkips(later: Step[]): Set<string> {
    const open = new Set(later.flatMap((step) => (step.kind === "route" ? targetsOf(step) : [])));
    const skipped = new Set(this.skipped);
    for (const { id, needs = [] } of later) {
      const unchosen = this.#targets.has(id) && !this.#chosen.has(id) && !open.has(id);
      if (unchosen || (needs.length > 0 && needs.every((need) => skipped.has(need)))) skipped.add(id);
    }
    return skipped;
  }

  choose(route: RouteStep, scope: Scope): Json {
    const found = read(route.input, scope);
    refuseRedacted(scope, () => [[route.input, found]]);
    const value = found === null ? null : asText(found);
    const branch = route.when.find(({ match }) => match === value);
    const target = branch ? branch.step : route.default;
    if (target === undefined) {
      const matches = route.when.map(({ match }) => JSON.stringify(match)).join(", ");
      const message = `${route.input} is ${truncate(JSON.stringify(value))}, which is none of ${matches}, and the route has no default`;
      throw new WorkflowError(message, { code: "ROUTE_UNMATCHED", hint: NEEDS_RERUN });
    }
    const { steps } = this.#plan;
    if (target === null) for (const { id } of steps.slice(steps.indexOf(route) + 1)) this.skipped.add(id);
    else this.#chosen.add(target);
    return { route: { input: route.input, value, selected: target ?? "end" } };
  }
}
