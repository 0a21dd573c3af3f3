import { isObject } from "../../base/json.ts";
import { DEFAULT_MAP_CONCURRENCY, DEFAULT_MAP_ITEMS, MAX_STEPS } from "../limits.ts";
import { referencesOf, waitsOf } from "../order.ts";
import type {
  AskStep,
  Command,
  MapStep,
  RouteStep,
  Schema,
  SignalStep,
  SleepStep,
  Step,
  Unit,
  UnitStep,
  UntilField,
} from "../plan.ts";
import { isReference } from "../reference.ts";
import type { Location } from "../source.ts";
import { type StepSource, UNIT_KEYS } from "../syntax/format.ts";
import { count, quote, suggest } from "../words.ts";
import { warnOfOneBranch } from "./branches.ts";
import { readCleanup, refuseBranchingOnCleanupStep } from "./cleanup.ts";
import { isShellString } from "./commands.ts";
import { checkFieldsRead, readUntilField } from "./conditions.ts";
import { refuseOverlapInConversation } from "./conversations.ts";
import { type Draft, draftOf, forbid } from "./draft.ts";
import { checkCommand, compileGate } from "./gates.ts";
import { readGraph } from "./graphs.ts";
import { checkIsolatedMap } from "./isolation.ts";
import { applyStepPermissions } from "./permissions.ts";
import {
  ADD_SCHEMA_FIX,
  checkReference,
  conflictingType,
  earlierResult,
  itemsOf,
  schemaOfPart,
  stepResult,
  unitResult,
} from "./results.ts";
import { checkSchema } from "./schemas.ts";
import type { Scope } from "./scope.ts";
import { addOutput, compileUnit } from "./units.ts";
import { readBinding, readDuration, readTimeout } from "./values.ts";
import { readCondition } from "./when.ts";

type Base = Pick<Step, "id" | "description" | "condition" | "inputs" | "needs" | "if">;
type Given<K extends keyof StepSource> = NonNullable<StepSource[K]>;

/** Reads the step's own `output`, for a step whose result is not that of a single unit. */
function ownSchema({ output }: StepSource, at: Location): Schema | undefined {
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
    const until = readUntil(repeat.until, at.in("repeat", "until"), unit, draft, scope);
    step.repeat = { until, max: repeat.max, output: output === "lines" ? undefined : listSchema(source, at) };
  }
  step.gate = compileGate(step, source, draft, scope);
  return step;
}

function readUntil(
  until: Given<"repeat">["until"],
  at: Location,
  unit: Unit,
  draft: Draft,
  scope: Scope,
): Command | UntilField {
  if (typeof until === "object" && !Array.isArray(until))
    return readUntilField(until.output, unitResult(unit), at.in("output"));
  checkFieldsRead(until, unitResult(unit), at);
  return checkCommand(until, at, unit, draft, scope);
}

/** Reads the `output` of a step whose result is always a list. */
function listSchema(source: StepSource, at: Location): Schema | undefined {
  const schema = ownSchema(source, at);
  if (conflictingType({ type: "array" }, schema ?? true)) {
    at.in("output").error(
      "describes the list of all results, but does not allow a list",
      "One result's schema goes under `unit`.",
    );
  }
  return schema;
}

/** Checks a map's `over`, and returns the schema of an item. */
function checkOver(over: Given<"map">["over"], at: Location, scope: Scope): Schema {
  if (typeof over === "string") {
    const list = checkReference(over, at, scope);
    const conflict = conflictingType(list, { type: "array" });
    if (conflict)
      at.error(`needs a list, and ${over} is ${conflict}`, conflict === "text" ? ADD_SCHEMA_FIX : "Fix the schema.");
    return itemsOf(list);
  }
  const max = scope.config.limits.mapItems ?? DEFAULT_MAP_ITEMS;
  if (over.length > max) {
    at.error(`has ${count(over.length)} items; the limit is ${count(max)}`, "Raise `limits.mapItems` in pawl.yaml.");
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
    schemaOfPart(unitResult(unit), reducer.vote, "compares one key of each result", at.in("map", "reducer"));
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
  step.graph = readGraph(map, step, item, at);
  checkIsolatedMap(step, at);
  return step;
}

function readTarget(id: string, route: string, at: Location, scope: Scope): string | null {
  const target = scope.steps.get(id);
  if (!target && id === "end") return null;
  if (!target) {
    at.error(`names ${quote(id)}, which is not a step`, () => suggest(id, [...scope.steps.keys(), "end"]));
  } else if (target.group !== scope.group) {
    at.error(`names ${quote(id)}, which is not in the same list of steps`, "A route cannot enter or leave a group.");
  } else if (id === route || scope.results.has(id)) {
    at.error(`names ${quote(id)}, which does not come after the route`, "For a loop, use `repeat` or a gate.");
  } else if (target.hasIf) {
    at.error(`names ${quote(id)}, which has \`if\` and cannot be chosen`, "Route to a step without `if`.");
  }
  return id;
}

function routeStep(base: Base, route: Given<"route">, at: Location, scope: Scope): RouteStep {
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

function waitStep(base: Base, wait: Given<"wait">, source: StepSource, at: Location): SleepStep | SignalStep {
  if (typeof wait !== "object") return { ...base, kind: "sleep", ms: readDuration(wait, at.in("wait")) };
  const timeoutMs = readTimeout(wait.timeout, at.in("wait", "timeout")) ?? undefined;
  return { ...base, kind: "signal", signal: wait.signal, timeoutMs, output: ownSchema(source, at) };
}

function askStep(base: Base, ask: Given<"ask">, source: StepSource, at: Location, scope: Scope): AskStep {
  const [question] = readBinding(ask, at.in("ask"), scope, undefined, "WORKFLOW_INVALID");
  if (typeof ask === "string" && ask.trim() === "" && !at.in("ask").hasShapeErrors)
    at.in("ask").error("is blank", "Write the question.");
  return { ...base, kind: "ask", question, output: ownSchema(source, at) };
}

/** A route, a wait or a question runs no unit, so the keys that describe a unit are errors on it. */
function forbidWork(source: StepSource, draft: Draft, scope: Scope): void {
  const isAsk = source.ask !== undefined;
  const what = source.route ? "a route" : isAsk ? "a question" : "a wait";
  const keys: (keyof StepSource)[] = isAsk ? ["gate", "steps", "cleanup"] : ["inputs", "gate", "steps", "cleanup"];
  if (source.route) keys.push("if");
  if (isAsk && source.if) {
    const fix = "Put the question and the steps that read its answer in a group, and give the group the `if`.";
    draft.at().in("if").error("makes the question run last, where no step can read its answer", fix);
  }
  if (typeof source.wait !== "object" && !isAsk) keys.push("output");
  for (const key of keys) {
    if (source[key] !== undefined) draft.at().in(key).error(`has no meaning for ${what}`, "Remove it.");
  }
  forbid(draft, UNIT_KEYS, what, "Remove it, or move it to a step of its own.");
  const rubric = draft.section?.rubric;
  if (rubric?.text) scope.source.error(rubric.at, `This gate is on ${what}, which has no work to judge`, "Move it.");
}

/** A group's or a question's section looks like a prompt, but nobody is shown it. */
function warnOfUnusedSection({ id, section, steps }: Draft, { source }: Scope): void {
  if (!section?.instructions) return;
  const fix = steps ? "Move it to the sections of the steps inside the group." : "Move it into `ask`.";
  source.warn(section.at, `The text under \`## ${id}\` is not sent to a model or shown to a person`, fix);
}

function checkNeed(id: string, at: Location, scope: Scope): void {
  if (scope.results.has(id) && scope.steps.get(id)?.group !== scope.group)
    at.error(`names ${quote(id)}, which is outside this group`, `Put it in the \`needs\` of ${scope.group}.`);
  else earlierResult(id, at, scope);
}

function baseOf(source: StepSource, at: Location, scope: Scope): Base {
  const { id, description, inputs = [], needs, if: runsIf } = source;
  for (const [index, input] of inputs.entries()) checkReference(input, at.in("inputs", index), scope);
  for (const [index, need] of (needs ?? []).entries()) checkNeed(need, at.in("needs", index), scope);
  if (needs && runsIf) at.in("needs").error("has no meaning for a step with `if`, which runs last", "Remove it.");
  const condition = readCondition(source.when, at.in("when"), scope);
  return { id, description, condition, inputs: [...new Set(inputs)], needs: needs && [...new Set(needs)], if: runsIf };
}

function compileStep(source: StepSource, at: Location, scope: Scope): Step | undefined {
  const base = baseOf(source, at, scope);
  const [first, second] = (["map", "route", "wait", "ask", "repeat"] as const).filter(
    (key) => source[key] !== undefined,
  );
  if (second) {
    return at
      .in(second)
      .error(`cannot be used with \`${first}\``, "Make two steps, or move one into a group: a step with `steps`.");
  }
  const draft = draftOf(source, at, scope.sections.get(source.id));
  if (source.steps) draft.steps = (inside) => compileSteps(source.steps as StepSource[], at, inside);
  if (source.route || source.wait !== undefined || source.ask !== undefined) forbidWork(source, draft, scope);
  if (source.steps || source.ask !== undefined) warnOfUnusedSection(draft, scope);
  if (source.route) return routeStep(base, source.route, at.in("route"), scope);
  if (source.wait !== undefined) return waitStep(base, source.wait, source, at);
  if (source.ask !== undefined) return askStep(base, source.ask, source, at, scope);
  if (![draft.keys.run, draft.keys.setup, source.gate?.run, source.repeat?.until, source.cleanup].some(isShellString)) {
    forbid(draft, ["shell"], "a step with no shell string");
  }
  const step = source.map ? mapStep(base, source.map, source, draft, scope) : unitStep(base, source, draft, scope);
  if (step && source.cleanup !== undefined) step.cleanup = readCleanup(source.cleanup, step, draft, scope);
  if (step) applyStepPermissions(step, source.gate ?? {}, draft, scope);
  return step;
}

/** Reads the id even of a malformed step, so that references to that step do not cause further errors. */
function idOf(step: unknown): string | undefined {
  return isObject(step) && step.id !== undefined && typeof step.id !== "object" ? String(step.id) : undefined;
}

/** Ids are unique over the whole file, since the steps of its groups have their sections in it too. */
export function declareSteps(sources: unknown, at: Location, scope: Scope, group?: string): void {
  if (!Array.isArray(sources) || sources.length > MAX_STEPS) return;
  for (const [index, source] of sources.entries()) {
    const id = idOf(source);
    if (id === undefined) continue;
    if (scope.steps.has(id)) at.in("steps", index, "id").error(`repeats ${quote(id)}`, "Give each step its own id.");
    else
      scope.steps.set(id, {
        hasIf: source.if !== undefined,
        hasCleanup: source.cleanup !== undefined,
        asksForText: source.ask !== undefined && source.output === undefined,
        group,
      });
    declareSteps(source.steps, at.in("steps", index), scope, id);
  }
}

/** Compiles the steps of a workflow or a group. `holder` is the location of the mapping that has the `steps` key. */
export function compileSteps(sources: StepSource[], holder: Location, scope: Scope): Step[] {
  const steps: Step[] = [];
  for (const [index, source] of sources.entries()) {
    const at = holder.in("steps", index);
    const step = at.hasValidType ? compileStep(source, at, scope) : undefined;
    scope.results.set(idOf(source) ?? "", step ? stepResult(step) : true);
    if (!step) continue;
    step.after = hasReferences(step) ? waitsOf(step, steps) : undefined;
    warnOfOneBranch(step, steps, at);
    refuseBranchingOnCleanupStep(step, at, scope);
    refuseOverlapInConversation(step, steps, at, scope);
    steps.push(step);
  }
  return steps;
}

/**
 * Returns whether all of a step's references are well formed. A malformed one has already been reported, and cannot be
 * followed.
 */
function hasReferences(step: Step): boolean {
  return Object.values(referencesOf(step)).flat().every(isReference);
}
