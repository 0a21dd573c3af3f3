import type { Binding, Plan, Reference, RouteStep, Step, Unit } from "./plan.ts";
import { isReference, parseReference } from "./reference.ts";

function sourcesOf(bindings: Binding[]): Reference[] {
  return bindings.flatMap((binding) => ("from" in binding ? [binding.from] : []));
}

function ownReferencesOf(step: Step): Reference[] {
  if (step.kind === "route") return [step.input];
  if (step.kind === "ask") return sourcesOf([step.question]);
  return step.kind === "map" ? sourcesOf([step.over]) : [];
}

/**
 * Returns the references that a step reads before it starts, and those that each of its units reads. Only a unit's may
 * name `item`.
 */
export function referencesOf(step: Step): { step: Reference[]; unit: Reference[] } {
  const own = [...step.inputs, ...ownReferencesOf(step), ...(step.condition ? [step.condition.input] : [])];
  return { step: own, unit: "unit" in step ? unitReferencesOf(step.unit) : [] };
}

function unitReferencesOf(unit: Unit): Reference[] {
  const env = sourcesOf(Object.values(unit.env));
  if (unit.kind === "child") return [...env, ...sourcesOf(Object.values(unit.with)), ...outerReferencesOf(unit.plan)];
  if (unit.kind === "command") return env;
  return [
    ...env,
    ...(unit.arguments ? [unit.arguments.from] : []),
    ...(unit.conversation ? [`steps.${unit.conversation}.output`] : []),
  ];
}

const outerReferences = new WeakMap<Plan, Reference[]>();

/** Returns the references by which a group's steps read from outside it: the steps above it, and its item. */
export function outerReferencesOf(plan: Plan): Reference[] {
  const known = plan.group ? outerReferences.get(plan) : [];
  if (known) return known;
  const inside = new Set(plan.steps.map(({ id }) => id));
  const isOuter = (reference: Reference, hasOwnItem: boolean): boolean => {
    // During freezing a reference may be malformed. That has already been reported.
    if (!isReference(reference)) return false;
    const { root, name } = parseReference(reference);
    return root === "item" ? !hasOwnItem : root === "steps" && !inside.has(name);
  };
  const found = plan.steps.flatMap((step) => {
    const reads = referencesOf(step);
    return [
      ...reads.step.filter((each) => isOuter(each, false)),
      ...reads.unit.filter((each) => isOuter(each, step.kind === "map")),
    ];
  });
  outerReferences.set(plan, found);
  return found;
}

/** Returns the ids of the steps that these references read. */
export function stepsReadBy(references: Reference[]): string[] {
  return [...new Set(references.map(parseReference).flatMap(({ root, name }) => (root === "steps" ? name : [])))];
}

export function targetsOf(route: RouteStep): (string | null)[] {
  return [...route.when.map(({ step }) => step), ...(route.default === undefined ? [] : [route.default])];
}

/** Maps each step without `if` to all the steps that it waits for, directly or indirectly. */
export function ancestorsOf(steps: Step[]): Map<string, Set<string>> {
  const ancestors = new Map<string, Set<string>>();
  for (const { id, after } of steps.filter((step) => !step.if))
    ancestors.set(id, new Set(after?.flatMap((each) => [each, ...(ancestors.get(each) ?? [])]) ?? ancestors.keys()));
  return ancestors;
}

/** Computes a step's `after`. That is undefined for a step without `needs`, which waits for all the steps above it. */
export function waitsOf(step: Step, earlier: Step[]): string[] | undefined {
  if (!step.needs) return undefined;
  const named = new Set([...step.needs, ...stepsReadBy(Object.values(referencesOf(step)).flat())]);
  const decides = (other: Step): boolean =>
    other.kind === "route" && targetsOf(other).some((target) => target === null || target === step.id);
  return earlier.filter((other) => named.has(other.id) || decides(other)).map(({ id }) => id);
}
