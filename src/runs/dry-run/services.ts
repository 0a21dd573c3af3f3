import { sample } from "openapi-sampler";
import { canonicalJson, isObject, type Json } from "../../base/json.ts";
import { schemaErrors } from "../../base/schema.ts";
import { parseName, type UnitId } from "../../flow/names.ts";
import type { MockLookup, Services } from "../../flow/scope.ts";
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

function fitted(value: Json, schema: Schema | undefined, what: string): Outcome<Json> {
  const misses = schema === undefined ? [] : schemaErrors(schema, value);
  if (misses.length === 0) return { ok: true, value };
  return { ok: false, reason: "validation_error", message: `${what} does not fit its schema: ${misses.join("; ")}` };
}

function verdictOf(mock: Json): Verdict {
  return { passed: mock === true, feedback: typeof mock === "string" ? mock : "The mock rejects it." };
}

/** On a map or a loop, a list holds one result for each item or round, unless one unit's result is itself a list. */
function mockOf(mocks: Mocks, path: string[], name: UnitId, schema: Schema | undefined): Json | undefined {
  const found = mocks.find(path, name, "result");
  const turn = name.index ?? (name.round && name.round - 1);
  if (!found || turn === undefined || found.name.index !== undefined || found.name.round !== undefined)
    return found?.value;
  const fitsOne = isObject(schema) && schema.type === "array" && schemaErrors(schema, found.value).length === 0;
  return fitsOne ? found.value : inTurn(found.value, turn);
}

/** Answers for the work that the mocks name, and for no other. */
export function mocking(mocks: Mocks): MockLookup {
  return {
    result(path, unit, schema) {
      const mock = mockOf(mocks, path, unit, schema);
      const reason = failureOf(mock) as FailureReason | undefined;
      if (reason) return { ok: false, reason, message: "The mock makes this unit fail" };
      return mock === undefined ? undefined : fitted(mock, schema, "The mock");
    },
    verdict(path, check) {
      const [kind, turn = 1] =
        check.role === "until" ? (["until", check.round] as const) : (["gate", check.try] as const);
      const found = mocks.find(path, check, kind);
      return found && verdictOf(inTurn(found.value, turn - 1));
    },
    // A person's rejection always grants another try, so the last try that a mock names must be the last rejected.
    answer(path, question) {
      const found = mocks.find(path, question, "gate");
      if (!found) return undefined;
      const { passed, feedback } = verdictOf([found.value].flat()[(question.try ?? 1) - 1] ?? true);
      return { approved: passed, reason: passed ? undefined : feedback };
    },
  };
}

/** Answers in place of processes, models and people, from the mocks and otherwise from each schema. */
export function dryRunServices(mocks: Mocks): Pick<Services, "units" | "dryRun"> {
  const mocked = mocking(mocks);
  const samples = new Set<string>();

  function remember(value: Json): Json {
    const text = canonicalJson(value);
    if (samples.has(text)) return value;
    samples.add(text);
    if (typeof value === "object" && value !== null) for (const part of Object.values(value)) remember(part);
    return value;
  }

  async function result(
    path: string[],
    { name, stepId }: UnitRequest,
    schema: Schema | undefined,
  ): Promise<Outcome<Json>> {
    const madeUp = "Give this step a mock: the result that was made up for it";
    return (
      mocked.result(path, parseName(name) as UnitId, schema) ??
      fitted(remember(sampleOf(schema, stepId)), schema, madeUp)
    );
  }

  /** Unless it is mocked, a gate passes and a loop ends after one round. */
  async function verdict(path: string[], request: UnitRequest): Promise<Outcome<Verdict>> {
    const name = parseName(request.name) as UnitId;
    return { ok: true, value: mocked.verdict(path, name) ?? verdictOf(name.role !== "until" || name.round !== 1) };
  }

  function given(path: string[], step: string, schema: Schema | undefined): Json {
    const mock = mockOf(mocks, path, { step }, schema);
    return mock === undefined ? remember(sampleOf(schema, step)) : mock;
  }

  return {
    units: (path): Units => ({
      command: async (request) =>
        parseName(request.name)?.role === "cleanup"
          ? { ok: true, value: null }
          : result(path, request, request.lines ? LINES : request.output),
      prompt: (request) => result(path, request, request.output),
      check: (request) => verdict(path, request),
      judge: (request) => verdict(path, request),
    }),
    dryRun: {
      isSample: (value) => samples.has(canonicalJson(value)),
      signal: (path, { id, output }) => given(path, id, output),
      reply: (path, { step }, schema) => given(path, step, schema),
      answer: (path, unit) => mocked.answer(path, parseName(unit) as UnitId) ?? { approved: true },
      child(path, name, schema) {
        const mock = mockOf(mocks, path, parseName(name) as UnitId, schema);
        return mock === undefined ? undefined : { value: mock, reason: failureOf(mock) as FailureReason | undefined };
      },
    },
  };
}
