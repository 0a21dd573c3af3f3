import type { Json } from "../../base/json.ts";
import type { Schema, Step } from "../plan.ts";
import type { Location } from "../source.ts";
import { type StepSource, UNIT_KEYS, type UnitSource } from "../syntax/format.ts";
import type { Section } from "../syntax/sections.ts";
import type { Scope } from "./scope.ts";

export type UnitKey = keyof UnitSource;

/** One unit as it was written, with its keys gathered from wherever they stood. */
export interface Draft {
  keys: UnitSource;
  /** Where a key stands. Without one, or for one that was left out, the step itself. */
  at(key?: UnitKey): Location;
  id: string;
  section?: Section | undefined;
  /** In a map: what is known of an item, and the items themselves when the list is literal. */
  item?: Schema;
  items?: Json[] | undefined;
  isTask?: true;
  /** For a group: freezes its steps in this scope. */
  steps?(scope: Scope): Step[];
  /** The names that a task's `on.with` gives. */
  triggered?: string[];
}

/** Gathers a step's unit keys from the step, its `unit` and its `map.unit`. The step's own `output` stays behind. */
export function draftOf(step: StepSource, at: Location, section: Section | undefined): Draft {
  const keys: Record<string, unknown> = {};
  const places = new Map<UnitKey | undefined, Location>();
  const gather = (holder: UnitSource | undefined, holderAt: Location): void => {
    for (const key of Object.keys(holder ?? {}) as UnitKey[]) {
      if (!UNIT_KEYS.includes(key) || (key === "output" && holder === step)) continue;
      if (places.has(key)) holderAt.in(key).error("is set twice for this step's unit", "Keep one of the two.");
      keys[key] = holder?.[key];
      places.set(key, holderAt.in(key));
    }
  };
  gather(step, at);
  if (step.unit) gather(step.unit, at.in("unit"));
  if (step.map) gather(step.map.unit, at.in("map", "unit"));
  return { keys, at: (key) => places.get(key) ?? at, id: step.id, section };
}

/** Reports those of the keys that were set. */
export function forbid(draft: Draft, keys: readonly UnitKey[], what: string, fix = "Remove it."): void {
  for (const key of keys) {
    if (draft.keys[key] !== undefined) draft.at(key).error(`has no meaning for ${what}`, fix);
  }
}
