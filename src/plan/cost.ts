import type { Engine, EngineChoice } from "./plan.ts";
import { TRAITS } from "./platforms.ts";

/** Returns whether this engine's cost in dollars is known, from configured prices or from the agent's own report. */
export function knowsCost(engine: Engine, { prices }: EngineChoice): boolean {
  return prices !== undefined || (engine.kind === "agent" && TRAITS[engine.platform].reportsCost === true);
}
