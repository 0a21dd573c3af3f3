// Tracks the items of one map. Only unfinished items take up space, so a summary does not grow with the map.
import type { ItemFailure } from "../types.ts";

export type ItemState = "pending" | "running" | "waiting" | "interrupted" | "completed" | "failed";

export interface Items {
  /** The number of items, which a map in code does not record. */
  total?: number;
  /** An item is done only once a gate has accepted it. */
  isGated?: true;
  /** No item from this index on has begun. */
  reached: number;
  /** The items below `reached` that have not completed. */
  unfinished: Map<number, Exclude<ItemState, "completed">>;
  failures: Map<number, ItemFailure>;
}

export function noItems(): Items {
  return { reached: 0, unfinished: new Map(), failures: new Map() };
}

export function stateOfItem({ reached, unfinished }: Items, index: number): ItemState {
  return unfinished.get(index) ?? (index < reached ? "completed" : "pending");
}

export function setItem(items: Items, index: number, state: Exclude<ItemState, "failed">): void {
  for (; items.reached < index; items.reached++) items.unfinished.set(items.reached, "pending");
  items.reached = Math.max(items.reached, index + 1);
  items.failures.delete(index);
  if (state === "completed") items.unfinished.delete(index);
  else items.unfinished.set(index, state);
}

export function failItem(items: Items, failure: ItemFailure): void {
  setItem(items, failure.index, "pending");
  items.unfinished.set(failure.index, "failed");
  items.failures.set(failure.index, failure);
}

/** Makes the items that are in one of these states pending again. */
export function reopenItems(items: Items, states: ItemState[]): void {
  for (const [index, state] of items.unfinished) if (states.includes(state)) setItem(items, index, "pending");
}

/** Resets every item, after a gate over the whole map has rejected a try. */
export function restartItems(items: Items): void {
  Object.assign(items, noItems());
}

/** Completes the items of a map that has ended. A rerun copies an accepted map whole, with no event for each item. */
export function finishItems(items: Items): void {
  items.reached = items.total ?? items.reached;
  for (const [index, state] of items.unfinished) if (state !== "failed") items.unfinished.delete(index);
}

/** `done` includes `failed`. */
export function countItems({ reached, unfinished, failures }: Items): { done: number; failed: number } {
  return { done: reached - unfinished.size + failures.size, failed: failures.size };
}
