import { graphOf } from "../graph.ts";
import type { GraphKeys, MapStep, Schema } from "../plan.ts";
import type { Location } from "../source.ts";
import { schemaOfPart } from "./results.ts";

function checkKey(key: string, item: Schema, at: Location): void {
  if (key.startsWith("item."))
    at.error("is a reference, and must be the name of a key", `Write ${key.slice("item.".length)}.`);
  else schemaOfPart(item, key, "reads a key of each item", at);
}

/** Reads `map.id` and `map.needs`. `item` is the schema of an item, and `at` is the step's location. */
export function readGraph(
  { id, needs }: Partial<GraphKeys>,
  { over, unit, gate }: MapStep,
  item: Schema,
  at: Location,
): GraphKeys | undefined {
  if (id === undefined) {
    if (needs === undefined) return undefined;
    return at.in("map", "needs").error("has no ids to refer to", "Add `id`, with the key that holds an item's id.");
  }
  checkKey(id, item, at.in("map", "id"));
  if (needs !== undefined) checkKey(needs, item, at.in("map", "needs"));
  if (needs !== undefined && unit.worktree && !unit.worktree.land) {
    const message = "orders the items, but none lands, so an item's worktree lacks the files of those that it needs";
    at.in("map", "needs").warn(message, "Add land: true, unless their results are enough.");
  }
  if (needs !== undefined && unit.worktree?.land && gate && !gate.each) {
    const fix = "Add `each: true`. To check all the work together, put a gate on a later step.";
    at.in("gate").error(
      "lets nothing land until all items have ended, but each item waits for the items that it needs to land",
      fix,
    );
  }
  const graph = "value" in over && Array.isArray(over.value) ? graphOf(over.value, { id, needs }) : undefined;
  if (typeof graph === "string") at.in("map", "over").error("is not a graph", graph);
  return { id, needs };
}
