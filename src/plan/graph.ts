// Builds the dependency graph of a map's items, from each item's id and the ids that it needs.
import { asText, isObject, type Json } from "../base/json.ts";
import type { GraphKeys } from "./plan.ts";
import { quote, suggest } from "./words.ts";

export interface Graph {
  ids: string[];
  /** For each item, the indexes of those that it needs. */
  needs: number[][];
  /** Every index, in topological order. */
  order: number[];
}

const isId = (value: unknown): value is string | number =>
  typeof value === "number" || (typeof value === "string" && value !== "");

function valueAt(item: Json, key: string | undefined): Json {
  return key !== undefined && isObject(item) && Object.hasOwn(item, key) ? (item[key] as Json) : null;
}

/** Returns the graph, or an error message if the items do not form one. Ids are compared as text. */
export function graphOf(items: Json[], keys: GraphKeys): Graph | string {
  const indexes = new Map<string, number>();
  for (const [index, item] of items.entries()) {
    const id = valueAt(item, keys.id);
    if (!isId(id)) return `Item ${index} has no text or number under ${quote(keys.id)}.`;
    if (indexes.has(asText(id)))
      return `Items ${indexes.get(asText(id))} and ${index} share the id ${quote(asText(id))}.`;
    indexes.set(asText(id), index);
  }
  const ids = [...indexes.keys()];
  const needs: number[][] = [];
  for (const [index, item] of items.entries()) {
    const named = [valueAt(item, keys.needs) ?? []].flat();
    const unknown = named.find((id) => !isId(id) || !indexes.has(asText(id)));
    if (unknown !== undefined)
      return `The item ${quote(ids[index] as string)} needs ${quote(asText(unknown))}, which is not the id of any item. ${suggest(asText(unknown), ids)}`;
    needs.push([...new Set(named.map((id) => indexes.get(asText(id)) as number))]);
  }
  const order = sorted(needs);
  if (order.length === items.length) return { ids, needs, order };
  return `Items need each other in a cycle: ${cycleOutside(new Set(order), needs)
    .map((index) => ids[index])
    .join(" → ")}.`;
}

/** Sorts the items topologically. It leaves out those that are in a cycle or wait for one. */
function sorted(needs: number[][]): number[] {
  const left = needs.map(({ length }) => length);
  const dependents = needs.map((): number[] => []);
  for (const [index, own] of needs.entries()) for (const need of own) dependents[need]?.push(index);
  const order = [...needs.keys()].filter((index) => left[index] === 0);
  for (const index of order)
    for (const dependent of dependents[index] ?? []) if (--(left[dependent] as number) === 0) order.push(dependent);
  return order;
}

function cycleOutside(placed: Set<number>, needs: number[][]): number[] {
  const path = new Set<number>();
  let index = needs.findIndex((_, each) => !placed.has(each));
  for (; !path.has(index); index = needs[index]?.find((each) => !placed.has(each)) as number) path.add(index);
  return [...[...path].slice([...path].indexOf(index)), index];
}
