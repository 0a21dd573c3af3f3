import { PawlError } from "../../base/errors.ts";
import { isObject, type Json, type JsonObject } from "../../base/json.ts";
import { childPlan } from "../../flow/input.ts";
import { formatName, parseName, type UnitId } from "../../flow/names.ts";
import type { Plan, Step } from "../../plan/plan.ts";
import { FAILURE_REASONS } from "../../plan/reasons.ts";

type Kind = "result" | "gate" | "until";

function refuse(key: string, why: string, hint?: string): never {
  throw new PawlError("MOCK_INVALID", `The mock "${key}" ${why}`, { hint });
}

/** Unlike a unit's name, a mock's key distinguishes the first try (`step@1`) from every try (`step`). */
function keyOf({ try: attempt, ...name }: UnitId): string {
  return formatName(name) + (attempt === undefined ? "" : `@${attempt}`);
}

function hasCheck(step: Step, part: string): boolean {
  if (part === "until") return step.kind === "unit" && step.repeat !== undefined && "argv" in step.repeat.until;
  return part === "gate" && "gate" in step && step.gate !== undefined;
}

/** Whether a step can have a unit with this round, item and try. */
function hasUnit(step: Step, { stop, round, index, try: attempt }: UnitId): boolean {
  return (
    stop === undefined &&
    (index === undefined || step.kind === "map") &&
    (round === undefined || (round > 0 && "repeat" in step)) &&
    (attempt === undefined || (attempt > 0 && hasCheck(step, "gate")))
  );
}

/** The ids of a plan's steps, and the paths of the steps in its groups. */
function namesIn(plan: Plan): string[] {
  return plan.steps.flatMap(({ id }) => {
    const child = childPlan(plan, id);
    return [id, ...(child?.group ? namesIn(child).map((name) => `${id}/${name}`) : [])];
  });
}

/** Refuses a mock that could never be used, since a test with it would pass without testing anything. */
function checkMock(plan: Plan, key: string, [part = "", ...rest]: string[], value: Json): void {
  const name = parseName(part);
  const step = plan.steps.find(({ id }) => id === name?.step);
  if (!name || !step) {
    refuse(key, `names no step of ${plan.name}`, `Its steps are: ${namesIn(plan).join(", ")}.`);
  }
  if (keyOf(name) !== part || !hasUnit(step, name)) {
    refuse(
      key,
      `names no unit of step ${step.id}`,
      "[0] is a map's first item, #1 a loop's first round, @1 a gate's first try.",
    );
  }
  const [next] = rest;
  if (next === undefined) checkResult(key, step, value);
  else if (rest.length === 1 && hasCheck(step, next)) checkVerdicts(key, value);
  else {
    const child = childPlan(plan, step.id) ?? refuse(key, `names "${next}", and step ${step.id} has no such part`);
    if (part !== step.id) {
      refuse(
        key,
        "names a step in only one of several child runs",
        `Mock ${part} whole, or ${step.id}/${next} for all.`,
      );
    }
    checkMock(child, key, rest, value);
  }
}

function checkResult(key: string, step: Step, value: Json): void {
  if (step.kind === "route" || step.kind === "sleep") {
    refuse(key, "names a step whose result cannot be mocked", "Mock the step that it reads.");
  }
  for (const reason of [value].flat().map(failureOf)) {
    if (reason === undefined) continue;
    if (!("unit" in step)) refuse(key, "names a wait for a signal or an answer, which cannot be made to fail");
    if (!FAILURE_REASONS.some((known) => known === reason)) {
      refuse(key, "fails with an unknown reason", `The reasons are: ${FAILURE_REASONS.join(", ")}.`);
    }
  }
}

function checkVerdicts(key: string, value: Json): void {
  const verdicts = [value].flat();
  if (verdicts.length > 0 && verdicts.every((each) => typeof each === "boolean" || typeof each === "string")) return;
  refuse(key, "must be true, false, a reason to reject, or a list of those");
}

export function failureOf(mock: Json | undefined): Json | undefined {
  return isObject(mock) ? (mock.$fail as Json | undefined) : undefined;
}

/** Refuses mocks that do not fit the plan, before a run is stored with them. */
export function checkMocks(plan: Plan, given: JsonObject): void {
  for (const [key, value] of Object.entries(given)) checkMock(plan, key, key.split("/"), value);
}

/** The results that an author supplies in place of some work, keyed by the names of steps and units. */
export class Mocks {
  readonly #byKey: Map<string, Json>;

  constructor(plan: Plan, given: JsonObject) {
    this.#byKey = new Map(Object.entries(given));
    checkMocks(plan, given);
  }

  /** Returns the most specific mock for a unit, and the name under which it was found. */
  find(
    path: string[],
    { step, round, index, try: attempt = 1 }: UnitId,
    kind: Kind,
  ): { value: Json; name: UnitId } | undefined {
    const names = [{ step, round, index, try: attempt }, { step, round, index }, { step, try: attempt }, { step }];
    for (const name of names) {
      const value = this.#byKey.get([...path, keyOf(name), ...(kind === "result" ? [] : [kind])].join("/"));
      if (value !== undefined) return { value, name };
    }
    return undefined;
  }
}
