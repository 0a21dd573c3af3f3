import { sample } from "openapi-sampler";
import { isObject, type Json } from "../../base/json.ts";
import { schemaErrors } from "../../base/schema.ts";
import { parseName, type UnitId } from "../../flow/names.ts";
import type { Services } from "../../flow/scope.ts";
import type { FailureReason, Schema } from "../../plan/plan.ts";
import type { Outcome, UnitRequest, Units, Verdict } from "../../process/unit.ts";
import { failureOf, type Mocks } from "./mocks.ts";

const LINES: Schema = { type: "array", items: { type: "string" } };

const MOST_SAMPLED_ITEMS = 100_000;

/** The most items that nested `minItems` call for. */
function itemsNeeded(schema: unknown): number {
  if (typeof schema !== "object" || schema === null) return 1;
  const inner = Object.values(schema).reduce<number>((most, part) => Math.max(most, itemsNeeded(part)), 1);
  return "minItems" in schema && typeof schema.minItems === "number" ? inner * Math.max(1, schema.minItems) : inner;
}

/** The same for every unit of a step, so that a vote on made-up results has a winner. */
function sampleOf(schema: Schema | undefined, step: string): Json {
  if (!isObject(schema)) return `(${step})`;
  if (itemsNeeded(schema) > MOST_SAMPLED_ITEMS) return null;
  try {
    return (sample(schema, { quiet: true }, schema) as Json | undefined) ?? null;
  } catch {
    // The sampler knows only part of JSON Schema. The schema check that follows asks for a mock.
    return null;
  }
}

/** A list gives its elements in turn, and then its last one again. */
function inTurn(value: Json, turn: number): Json {
  return Array.isArray(value) ? (value[Math.min(turn, value.length - 1)] ?? null) : value;
}

/** Answers in place of processes, models and signals, from the mocks and otherwise from each schema. */
export function standIns(mocks: Mocks): Pick<Services, "units" | "rehearsal"> {
  /** On a map or a loop, a list holds one result for each item or round, unless one unit's result is itself a list. */
  function mockOf(path: string[], unit: string, schema: Schema | undefined): Json | undefined {
    const name = parseName(unit) as UnitId;
    const found = mocks.find(path, name, "result");
    const turn = name.index ?? (name.round && name.round - 1);
    if (!found || turn === undefined || found.name.index !== undefined || found.name.round !== undefined)
      return found?.value;
    const fitsOne = isObject(schema) && schema.type === "array" && schemaErrors(schema, found.value).length === 0;
    return fitsOne ? found.value : inTurn(found.value, turn);
  }

  async function result(
    path: string[],
    { name, stepId }: UnitRequest,
    schema: Schema | undefined,
  ): Promise<Outcome<Json>> {
    const mock = mockOf(path, name, schema);
    const reason = failureOf(mock) as FailureReason | undefined;
    if (reason) return { ok: false, reason, message: "The mock makes this unit fail" };
    const value = mock === undefined ? sampleOf(schema, stepId) : mock;
    const misses = schema === undefined ? [] : schemaErrors(schema, value);
    if (misses.length === 0) return { ok: true, value };
    const what = mock === undefined ? "Give this step a mock: the result that was made up for it" : "The mock";
    return { ok: false, reason: "validation_error", message: `${what} does not fit its schema: ${misses.join("; ")}` };
  }

  /** Unless it is mocked, a gate passes and a loop ends after one round. */
  async function verdict(path: string[], request: UnitRequest): Promise<Outcome<Verdict>> {
    const name = parseName(request.name) as UnitId;
    const answer =
      name.role === "until"
        ? inTurn(mocks.find(path, name, "until")?.value ?? [false, true], (name.round ?? 1) - 1)
        : inTurn(mocks.find(path, name, "gate")?.value ?? true, (name.try ?? 1) - 1);
    return {
      ok: true,
      value: { passed: answer === true, feedback: typeof answer === "string" ? answer : "The mock rejects it." },
    };
  }

  return {
    units: (path): Units => ({
      command: (request) => result(path, request, request.lines ? LINES : request.output),
      prompt: (request) => result(path, request, request.output),
      check: (request) => verdict(path, request),
      judge: (request) => verdict(path, request),
    }),
    rehearsal: {
      signal(path, { id, output }) {
        const mock = mockOf(path, id, output);
        return mock === undefined ? sampleOf(output, id) : mock;
      },
      reply(path, { step }, schema) {
        const mock = mockOf(path, step, schema);
        return mock === undefined ? sampleOf(schema, step) : mock;
      },
      // A person's rejection always grants another try, so the last try that a mock names must be the last rejected.
      answer(path, unit) {
        const name = parseName(unit) as UnitId;
        const mock = [mocks.find(path, name, "gate")?.value ?? true].flat()[(name.try ?? 1) - 1] ?? true;
        return { approved: mock === true, reason: typeof mock === "string" ? mock : "The mock rejects it." };
      },
      child(path, name, schema) {
        const mock = mockOf(path, name, schema);
        return mock === undefined ? undefined : { value: mock, reason: failureOf(mock) as FailureReason | undefined };
      },
    },
  };
}
