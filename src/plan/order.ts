import type { Binding, Reference, RouteStep, Step } from "./plan.ts";
import { parseReference } from "./reference.ts";

function sourcesOf(bindings: Binding[]): Reference[] {
  return bindings.flatMap((binding) => ("from" in binding ? [binding.from] : []));
}

function ownReferencesOf(step: Step): Reference[] {
  if (step.kind === "route") return [step.input];
  if (step.kind === "ask") return sourcesOf([step.question]);
  return step.kind === "map" ? sourcesOf([step.over]) : [];
}

/** What a step reads before it starts, and what each of its units reads. Only the second may name `item`. */
export function referencesOf(step: Step): { step: Reference[]; unit: Reference[] } {
  const own = ownReferencesOf(step);
  const unit = "unit" in step ? step.unit : undefined;
  const bindings = [...Object.values(unit?.env ?? {}), ...Object.values(unit?.kind === "child" ? unit.with : {})];
  return { step: [...step.inputs, ...own], unit: sourcesOf(bindings) };
}

export function targetsOf(route: RouteStep): (string | null)[] {
  return [...route.when.map(({ step }) => step), ...(route.default === undefined ? [] : [route.default])];
}

/** For each step that has a place in the order, all those that it waits for, directly or not. */
export function ancestorsOf(steps: Step[]): Map<string, Set<string>> {
  const ancestors = new Map<string, Set<string>>();
  for (const { id, after } of steps.filter((step) => !step.if))
    ancestors.set(id, new Set(after?.flatMap((each) => [each, ...(ancestors.get(each) ?? [])]) ?? ancestors.keys()));
  return ancestors;
}

/** The `after` of a step: undefined when it has no `needs`, and so waits for all above it. */
export function waitsOf(step: Step, earlier: Step[]): string[] | undefined {
  if (!step.needs) return undefined;
  const read = Object.values(referencesOf(step)).flat().map(parseReference);
  const named = new Set([...step.needs, ...read.filter(({ root }) => root === "steps").map(({ name }) => name)]);
  const decides = (other: Step): boolean =>
    other.kind === "route" && targetsOf(other).some((target) => target === null || target === step.id);
  return earlier.filter((other) => named.has(other.id) || decides(other)).map(({ id }) => id);
}
