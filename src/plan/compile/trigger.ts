import { mustBeGiven } from "../params.ts";
import type { Plan, Trigger, Unit } from "../plan.ts";
import { isReference } from "../reference.ts";
import type { Location } from "../source.ts";
import type { TaskSource } from "../syntax/format.ts";
import { quote } from "../words.ts";
import { checkBinding } from "./children.ts";
import { readArgv } from "./commands.ts";
import type { Scope } from "./scope.ts";
import { readBinding, readDuration } from "./values.ts";

const DEFAULT_EVERY_MS = 60_000;
const MIN_EVERY_MS = 1000;

function readEvery(every: string | number | undefined, at: Location): number {
  const ms = every === undefined ? DEFAULT_EVERY_MS : readDuration(every, at, 1);
  if (ms < MIN_EVERY_MS && !at.hasShapeErrors) at.error("is less than a second", "Write a duration such as 30s or 2m.");
  return ms;
}

/** Nobody is there to give a triggered run its inputs, so `with` must give all that it needs. */
function readInputs(given: NonNullable<TaskSource["on"]>["with"], at: Location, scope: Scope): Trigger["with"] {
  const task: Pick<Plan, "name" | "params"> = { name: "The task", params: scope.params ?? {} };
  const bindings = Object.entries(given ?? {}).map(([name, value]) => {
    const here = at.in("with", name);
    const [binding, known] = readBinding(value, here, scope, true);
    if ("from" in binding && !binding.from.startsWith("item") && !here.hasShapeErrors)
      here.error("can read only the item", "Write { from: item } or { from: item.<key> }.");
    checkBinding(task, name, binding, known, here);
    return [name, binding];
  });
  for (const [name, param] of Object.entries(task.params)) {
    if (mustBeGiven(param) && !Object.hasOwn(given ?? {}, name))
      at.error(`does not give the required input ${quote(name)}`, `Add with: { ${name}: { from: item.<key> } }.`);
  }
  return Object.fromEntries(bindings);
}

export function readTrigger(on: TaskSource["on"], at: Location, scope: Scope, unit: Unit): Trigger | undefined {
  if (!on) return undefined;
  const key = on.key === undefined ? "item" : `item.${on.key}`;
  if (!isReference(key)) at.in("key").error("is not the name of a field", "Write a name such as number or head.sha.");
  if (on.concurrency !== undefined && (unit.kind !== "child" || unit.plan.workspace === undefined)) {
    at.in("concurrency").warn(
      "has no effect, since runs that work `here` take turns",
      "Have the task use a workflow with `workspace: branch`, or `workspace: none`.",
    );
  }
  return {
    poll: readArgv(on.poll, at.in("poll")),
    everyMs: readEvery(on.every, at.in("every")),
    key,
    with: readInputs(on.with, at, scope),
    concurrency: on.concurrency,
  };
}
