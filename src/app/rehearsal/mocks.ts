import { PawlError } from "../../base/errors.ts";
import { isObject, type Json, type JsonObject } from "../../base/json.ts";
import { childPlan } from "../../flow/input.ts";
import { formatName, parseName, type UnitName } from "../../flow/names.ts";
import type { Plan, Step } from "../../plan/plan.ts";
import { FAILURE_REASONS } from "../../plan/reasons.ts";

type Kind = "result" | "gate" | "until";

function refuse(key: string, why: string, hint?: string): never {
  throw new PawlError("MOCK_INVALID", `The mock "${key}" ${why}`, { hint });
}

function hasCheck(step: Step, part: string): boolean {
  if (part === "until") return step.kind === "unit" && step.repeat !== undefined;
  return part === "gate" && "gate" in step && step.gate !== undefined;
}

function checkKey(root: Plan, key: string, value: Json): void {
  const parts = key.split("/");
  let plan = root;
  let step: Step | undefined;
  for (const [index, part] of parts.entries()) {
    const isLast = index === parts.length - 1;
    if (isLast && step && hasCheck(step, part)) {
      checkVerdicts(key, value);
      return;
    }
    if (step) plan = childPlan(plan, step.id) ?? refuse(key, `names "${part}", and step ${step.id} has no such part`);
    step = plan.steps.find(
      ({ id }) => id === parseName(part)?.step && (isLast || id === part || index === parts.length - 2),
    );
    if (!step)
      refuse(key, `names no step of ${plan.name}`, `Its steps are: ${plan.steps.map(({ id }) => id).join(", ")}.`);
  }
  if (step?.kind === "route" || step?.kind === "sleep")
    refuse(key, "names a step whose result cannot be mocked", "Mock the step that it reads.");
  const reason = failureOf(value);
  if (reason !== undefined && !FAILURE_REASONS.some((known) => known === reason)) {
    refuse(key, `fails with an unknown reason`, `The reasons are: ${FAILURE_REASONS.join(", ")}.`);
  }
}

function checkVerdicts(key: string, value: Json): void {
  if ([value].flat().every((each) => typeof each === "boolean" || typeof each === "string")) return;
  refuse(key, "must be true, false, a reason to reject, or a list of those");
}

export function failureOf(mock: Json | undefined): Json | undefined {
  return isObject(mock) ? (mock.$fail as Json | undefined) : undefined;
}

/** The results that an author supplies for a dry run, keyed by the names of steps and units. */
export class Mocks {
  readonly #byKey: Map<string, Json>;

  constructor(plan: Plan, given: JsonObject) {
    this.#byKey = new Map(Object.entries(given));
    for (const [key, value] of this.#byKey) checkKey(plan, key, value);
  }

  /** The most exact mock for a unit, and the name under which it was found. */
  find(
    path: string[],
    { step, round, index, try: attempt }: UnitName,
    kind: Kind,
  ): { value: Json; name: UnitName } | undefined {
    const names = [{ step, round, index, try: attempt }, { step, round, index }, { step, try: attempt }, { step }];
    for (const name of names) {
      const value = this.#byKey.get([...path, formatName(name), ...(kind === "result" ? [] : [kind])].join("/"));
      if (value !== undefined) return { value, name };
    }
    return undefined;
  }
}
