import { canonicalJson, isObject, type Json } from "../../base/json.ts";
import { WorkflowError } from "../../kernel/index.ts";
import type { MapStep } from "../../plan/plan.ts";
import { NEEDS_RERUN } from "../errors.ts";
import { describe, truncate } from "../references.ts";

/** Makes a map's output from its items' results. `failures` holds the errors of the items that failed, by index. */
export function reduce(reducer: MapStep["reducer"], results: Json[], failures: Map<number, unknown>): Json {
  if (reducer.kind === "collect") return results;
  const { key } = reducer;
  const counts = new Map<string, { value: Json; votes: number }>();
  for (const [index, result] of results.entries()) {
    if (failures.has(index)) continue;
    const value = key === undefined ? result : ballot(result, key, index);
    const text = canonicalJson(value);
    counts.set(text, { value, votes: (counts.get(text)?.votes ?? 0) + 1 });
  }
  const [first, second] = [...counts.values()].sort((a, b) => b.votes - a.votes);
  if (!first)
    throw new WorkflowError("There is nothing to vote on: the list is empty", {
      code: "VOTE_FAILED",
      hint: NEEDS_RERUN,
    });
  if (first.votes === second?.votes) {
    const [a, b] = [first, second].map(({ value }) => truncate(JSON.stringify(value)));
    // A resume retries the failed items, which may break the tie.
    throw new WorkflowError(`The vote is a tie, with ${first.votes} each for ${a} and ${b}`, {
      code: "VOTE_TIED",
      cause: new AggregateError(failures.values()),
      hint: failures.size > 0 ? undefined : NEEDS_RERUN,
    });
  }
  return key === undefined ? first.value : { winner: first.value, results };
}

function ballot(result: Json, key: string, index: number): Json {
  if (isObject(result) && Object.hasOwn(result, key)) return result[key] as Json;
  const message = `The vote is on "${key}", and the result of item ${index} has no such key: it is ${describe(result)}`;
  throw new WorkflowError(message, { code: "VOTE_FAILED", hint: NEEDS_RERUN });
}
