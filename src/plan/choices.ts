import type { EngineChoice, MapStep, UnitStep } from "./plan.ts";

/** An engine and its fallbacks, in the order in which they are tried. */
export function withFallbacks(choice: EngineChoice): EngineChoice[] {
  return [choice, ...(choice.fallbacks ?? [])];
}

/** Every engine that a step's own unit and its judge may go to. */
export function choicesOf({ unit, gate }: UnitStep | MapStep): EngineChoice[] {
  return [unit.kind === "prompt" ? unit.engine : [], gate?.escalate ?? [], gate?.judge?.engine ?? []]
    .flat()
    .flatMap(withFallbacks);
}
