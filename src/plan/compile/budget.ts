import { choicesOf } from "../choices.ts";
import { knowsCost } from "../cost.ts";
import type { Engine, Plan } from "../plan.ts";
import type { Location } from "../source.ts";
import { quote } from "../words.ts";
import type { CompileContext } from "./context.ts";

type StepsAndEngines = Pick<Plan, "steps" | "engines">;

function unpriced({ steps, engines }: StepsAndEngines): string[] {
  return steps.flatMap((step) => {
    if (!("unit" in step)) return [];
    const { unit } = step;
    const own = choicesOf(step)
      .filter((choice) => !knowsCost(engines[choice.name] as Engine, choice))
      .map(({ name, model }) => `the engine ${quote(name)}${model ? ` with the model ${quote(model)}` : ""}`);
    return unit.kind === "child" ? [...own, ...unpriced(unit.plan)] : own;
  });
}

/**
 * Refuses a budget in dollars if any engine's cost is unknown, including a judge's or a child's. Such a budget would
 * never stop the work.
 */
export function checkCostIsKnown(plan: StepsAndEngines, at: Location, { machine }: CompileContext): void {
  const fix = "Give an engine that `model` and its `prices` in pawl.yaml, or use max_tokens.";
  for (const engine of new Set(unpriced(plan))) {
    at.error(
      `cannot be enforced: the cost of ${engine} is unknown`,
      fix,
      machine.forShowing ? "warning" : "CONFIG_INVALID",
    );
  }
}
