import type { Json } from "../../base/json.ts";
import type { Schema, Step } from "../plan.ts";
import type { Location } from "../source.ts";
import { type StepSource, UNIT_KEYS, type UnitSource } from "../syntax/format.ts";
import type { Section } from "../syntax/sections.ts";
import type { Scope } from "./scope.ts";

export type UnitKey = keyof UnitSource;

/** One unit as its author wrote it, with its keys collected from the step, `unit` and `map.unit`. */
export interface Draft {
  keys: UnitSource;
  /** Returns the location of a key. With no key, or one that is not set, it returns the step's location. */
  at(key?: UnitKey): Location;
  id: string;
  section?: Section | undefined;
  /** In a map, `item` is the schema of an item, and `items` is the list if that is a literal. */
  item?: Schema;
  items?: Json[] | undefined;
  isTask?: true;
  /** If the unit is a group, this compiles its steps in the given scope. */
  steps?(scope: Scope): Step[];
  /** The names that a task's `on.with` gives. */
  triggered?: string[];
}

/**
 * Collects a step's unit keys from the step, its `unit` and its `map.unit`. The step's own `output` is not included.
 */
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

/** Reports an error for each of these keys that is set. */
export function forbid(draft: Draft, keys: readonly UnitKey[], what: string, fix = "Remove it."): void {
  for (const key of keys) {
    if (draft.keys[key] !== undefined) draft.at(key).error(`has no meaning for ${what}`, fix);
  }
}
