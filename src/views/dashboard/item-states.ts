import type { ItemState } from "../model/items.ts";

/** The states, in the order in which a legend lists them. No two may start with the same letter. */
export const ITEM_STATES: ItemState[] = ["completed", "running", "waiting", "interrupted", "failed", "pending"];

/** Expands a card's `states` to one letter for each item. */
export function expandStates(states: string): string {
  return states.replace(/(\D)(\d+)/g, (_, letter: string, count: string) => letter.repeat(Number(count)));
}

export function stateOfLetter(letter: string | undefined): ItemState {
  return ITEM_STATES.find((state) => state.charAt(0) === letter) ?? "pending";
}
