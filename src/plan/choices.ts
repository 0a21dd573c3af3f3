import type { EngineChoice, MapStep, UnitStep } from "./plan.ts";

/** Returns an engine and its fallbacks, in the order in which they are tried. */
export function withFallbacks(choice: EngineChoice): EngineChoice[] {
  return [choice, ...(choice.fallbacks ?? [])];
}

/** Returns every engine that a step's own unit and its judge may use. */
export function choicesOf({ unit, gate }: UnitStep | MapStep): EngineChoice[] {
  return [unit.kind === "prompt" ? unit.engine : [], gate?.escalate ?? [], gate?.judge?.engine ?? []]
    .flat()
    .flatMap(withFallbacks);
}
