import type { Engine, EngineChoice } from "./plan.ts";
import { TRAITS } from "./platforms.ts";

/** Whether work that is sent this way has a cost in dollars: by stated prices, or by the agent's own report. */
export function knowsCost(engine: Engine, { prices }: EngineChoice): boolean {
  return prices !== undefined || (engine.kind === "agent" && TRAITS[engine.platform].reportsCost === true);
}
