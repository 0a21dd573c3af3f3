import { PawlError } from "../../base/errors.ts";
import { canonicalJson } from "../../base/json.ts";
import { StepError } from "../state/errors.ts";
import { checkCount } from "../state/names.ts";
import type { Attempt, MapOptions, RunStepOptions } from "../workflow.ts";

const DEFAULT_CONCURRENCY = 16;

type RunStep = (options: RunStepOptions, work: (attempt: Attempt) => unknown) => Promise<unknown>;

export async function map<Item>(
  run: RunStep,
  { concurrency = DEFAULT_CONCURRENCY, ...options }: MapOptions,
  given: Iterable<Item>,
  work: (item: Item, attempt: Attempt & { index: number }) => unknown,
): Promise<unknown[]> {
  // Array.from would turn a promise that was not awaited into an empty list.
  if (!(Symbol.iterator in Object(given)))
    throw new PawlError("OPTION_INVALID", `The items of map ${options.name} must be a list, or another iterable`);
  const items = Array.from(given);
  const results = new Array<unknown>(items.length);
  const errors: Error[] = [];
  let next = 0;

  async function lane(): Promise<void> {
    while (next < items.length && errors.length === 0) {
      const index = next++;
      const item = items[index] as Item;
      // The item is part of the key, so that a replay over a changed list cannot give one item the result of another.
      const key = [options.key, keyOf(item)];
      try {
        const step = { ...options, name: `${options.name}[${index}]`, key };
        results[index] = await run(step, (attempt) => work(item, { ...attempt, index }));
      } catch (error) {
        errors.push(error as Error);
      }
    }
  }

  const width = Math.min(checkCount("A map's concurrency", concurrency), items.length);
  await Promise.all(Array.from({ length: width }, lane));
  const [first, ...others] = errors;
  if (!first) return results;
  // A resume finds the failures to reopen through `others`.
  if (first instanceof StepError) throw Object.assign(first, { others });
  throw others.length === 0 ? first : Object.assign(first, { cause: new AggregateError(others) });
}

/** Returns an item's canonical JSON. An item that JSON cannot represent is identified by its index alone. */
function keyOf(item: unknown): string | undefined {
  try {
    return canonicalJson(item);
  } catch {
    return undefined;
  }
}
