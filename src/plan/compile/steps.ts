import { DEFAULT_MAP_CONCURRENCY, DEFAULT_MAP_ITEMS } from "../limits.ts";
import type { MapStep, RouteStep, Schema, SignalStep, SleepStep, Step, UnitStep } from "../plan.ts";
import type { Place } from "../source.ts";
import { type StepSource, UNIT_KEYS } from "../syntax/format.ts";
import type { Section } from "../syntax/sections.ts";
import { readDuration, readTimeout } from "../values.ts";
import { count, quote, suggest } from "../words.ts";
import { isShellString } from "./commands.ts";
import { checkFieldsRead } from "./conditions.ts";
import { type Draft, draftOf, forbid } from "./draft.ts";
import { checkCommand, compileGate } from "./gates.ts";
import { checkIsolatedMap } from "./isolation.ts";
import { permitStep } from "./permissions.ts";
import { checkReference, clashingType, earlierResult, itemsOf, partOf, SHAPE_IT, unitResult } from "./results.ts";
import { checkSchema } from "./schemas.ts";
import type { Scope } from "./scope.ts";
import { addOutput, compileUnit } from "./units.ts";

type Base = Pick<Step, "id" | "inputs" | "needs" | "if">;
type Given<K extends keyof StepSource> = NonNullable<StepSource[K]>;

/** The step's own `output`, where that is not one unit's. */
function ownSchema({ output }: StepSource, at: Place): Schema | undefined {
  if (output !== "lines") return checkSchema(output, at.in("output"));
  return at
    .in("output")
    .error("cannot be `lines` here", "Write a JSON Schema. In a map, `lines` goes under `map.unit`.");
}

function unitStep(base: Base, source: StepSource, draft: Draft, scope: Scope): UnitStep | undefined {
  const { repeat, output } = source;
  const at = draft.at();
  const unit = compileUnit(draft, scope);
  if (!unit) return undefined;
  const step: UnitStep = { ...base, kind: "unit", unit };
  if (!repeat || output === "lines") addOutput(unit, output, at.in("output"));
  if (repeat) {
    const until = checkCommand(repeat.until, at.in("repeat", "until"), unit, draft, scope);
    checkFieldsRead(repeat.until, unitResult(unit), at.in("repeat", "until"));
    step.repeat = { until, max: repeat.max, output: output === "lines" ? undefined : listSchema(source, at) };
  }
  step.gate = compileGate(step, source, draft, scope);
  return step;
}

/** The `output` of a step whose result is always a list. */
function listSchema(source: StepSource, at: Place): Schema | undefined {
  const schema = ownSchema(source, at);
  if (clashingType({ type: "array" }, schema ?? true)) {
    at.in("output").error(
      "is for the list of all results, and allows no list",
      "One result's schema goes under `unit`.",
    );
  }
  return schema;
}

/** Checks what a map goes over, and gives what is known of an item. */
function checkOver(over: Given<"map">["over"], at: Place, scope: Scope): Schema {
  if (typeof over === "string") {
    const list = checkReference(over, at, scope);
    const clash = clashingType(list, { type: "array" });
    if (clash) at.error(`needs a list, and ${over} is ${clash}`, clash === "text" ? SHAPE_IT : "Mend the schema.");
    return itemsOf(list);
  }
  const most = scope.config.limits.mapItems ?? DEFAULT_MAP_ITEMS;
  if (over.length > most) {
    at.error(`has ${count(over.length)} items; the limit is ${count(most)}`, "Raise `limits.mapItems` in pawl.yaml.");
  }
  for (const [index, item] of over.entries()) {
    if (typeof item === "number" && at.in(index).text(item) !== String(item)) {
      at.in(index).warn(`is the number ${item}`, "To keep it as it is written, put it in quotes.");
    }
  }
  return true;
}

function mapStep(base: Base, map: Given<"map">, source: StepSource, draft: Draft, scope: Scope): MapStep | undefined {
  const { over, reducer = "collect" } = map;
  const at = draft.at();
  const item = checkOver(over, at.in("map", "over"), scope);
  const output = reducer === "collect" ? listSchema(source, at) : ownSchema(source, at);
  const unit = compileUnit({ ...draft, item, items: typeof over === "string" ? undefined : over }, scope);
  if (!unit) return undefined;
  if (typeof reducer === "object") {
    partOf(unitResult(unit), reducer.vote, "compares one key of each result", at.in("map", "reducer"));
  }
  const step: MapStep = {
    ...base,
    kind: "map",
    over: typeof over === "string" ? { from: over } : { value: over },
    concurrency: map.concurrency ?? scope.config.workflow.defaultMapConcurrency ?? DEFAULT_MAP_CONCURRENCY,
    queue: map.queue,
    reducer: typeof reducer === "object" ? { kind: "vote", key: reducer.vote } : { kind: reducer },
    unit,
    output,
  };
  step.gate = compileGate(step, source, draft, scope);
  checkIsolatedMap(step, at);
  return step;
}

function readTarget(id: string, route: string, at: Place, scope: Scope): string | null {
  const target = scope.steps.get(id);
  if (!target && id === "end") return null;
  if (!target) {
    at.error(`names ${quote(id)}, which is not a step`, () => suggest(id, [...scope.steps.keys(), "end"]));
  } else if (id === route || scope.results.has(id)) {
    at.error(`names ${quote(id)}, which does not come after the route`, "For a loop, use `repeat` or a gate.");
  } else if (target.hasIf) {
    at.error(`names ${quote(id)}, which has \`if\` and cannot be chosen`, "Route to a step without `if`.");
  }
  return id;
}

function routeStep(base: Base, route: Given<"route">, at: Place, scope: Scope): RouteStep {
  checkReference(route.input, at.in("input"), scope);
  const seen = new Set<string>();
  const when = route.when.map((branch, index) => {
    const matchAt = at.in("when", index, "match");
    const match = String(branch.match);
    // The input could be the number 1 or the text "1.0", and only the author knows which.
    const written = matchAt.text(branch.match);
    if (written !== match)
      matchAt.error(`is read by YAML as ${match}`, `Write ${match}, or ${quote(written)} in quotes.`);
    if (seen.has(match))
      matchAt.error(`repeats ${quote(match)}, so it could never be chosen`, "Remove one of the two.");
    seen.add(match);
    return { match, step: readTarget(branch.step, base.id, at.in("when", index, "step"), scope) };
  });
  const fallback =
    route.default === undefined ? undefined : readTarget(route.default, base.id, at.in("default"), scope);
  return { ...base, kind: "route", input: route.input, when, default: fallback };
}

function waitStep(base: Base, wait: Given<"wait">, source: StepSource, at: Place): SleepStep | SignalStep {
  if (typeof wait !== "object") return { ...base, kind: "sleep", ms: readDuration(wait, at.in("wait")) };
  const timeoutMs = readTimeout(wait.timeout, at.in("wait", "timeout")) ?? undefined;
  return { ...base, kind: "signal", signal: wait.signal, timeoutMs, output: ownSchema(source, at) };
}

/** A route or a wait runs no unit, so nothing that speaks of one may stand on it. */
function forbidWork(source: StepSource, draft: Draft, scope: Scope): void {
  const what = source.route ? "a route" : "a wait";
  const keys: (keyof StepSource)[] = ["inputs", "gate"];
  if (source.route) keys.push("if");
  if (typeof source.wait !== "object") keys.push("output");
  for (const key of keys) {
    if (source[key] !== undefined) draft.at().in(key).error(`has no meaning for ${what}`, "Remove it.");
  }
  forbid(draft, UNIT_KEYS, what, "Remove it, or move it to a step of its own.");
  const rubric = draft.section?.rubric;
  if (rubric?.text) scope.source.error(rubric.at, `This gate is on ${what}, which has no work to judge`, "Move it.");
}

function baseOf({ id, inputs = [], needs, if: condition }: StepSource, at: Place, scope: Scope): Base {
  for (const [index, input] of inputs.entries()) checkReference(input, at.in("inputs", index), scope);
  for (const [index, need] of (needs ?? []).entries()) earlierResult(need, at.in("needs", index), scope);
  if (needs && condition) at.in("needs").error("has no meaning for a step with `if`, which runs last", "Remove it.");
  return { id, inputs: [...new Set(inputs)], needs: needs && [...new Set(needs)], if: condition };
}

export function compileStep(
  source: StepSource,
  at: Place,
  section: Section | undefined,
  scope: Scope,
): Step | undefined {
  const base = baseOf(source, at, scope);
  const [first, second] = (["map", "route", "wait", "repeat"] as const).filter((key) => source[key] !== undefined);
  if (second) {
    return at.in(second).error(`cannot stand with \`${first}\``, "Make two steps, or move one into a child workflow.");
  }
  const draft = draftOf(source, at, section);
  if (source.route || source.wait !== undefined) forbidWork(source, draft, scope);
  if (source.route) return routeStep(base, source.route, at.in("route"), scope);
  if (source.wait !== undefined) return waitStep(base, source.wait, source, at);
  if (![draft.keys.run, draft.keys.setup, source.gate?.run, source.repeat?.until].some(isShellString)) {
    forbid(draft, ["shell"], "a step with no shell string");
  }
  const step = source.map ? mapStep(base, source.map, source, draft, scope) : unitStep(base, source, draft, scope);
  if (step) permitStep(step, source.gate ?? {}, draft, scope);
  return step;
}
