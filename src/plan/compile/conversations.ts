import type { UnitSource } from "../syntax/format.ts";
import { quote } from "../words.ts";
import type { Draft } from "./draft.ts";
import { earlierResult } from "./results.ts";
import type { Scope } from "./scope.ts";

/** Checks a prompt's `conversation`, and gives the engine and the model that it names, or else those of that step. */
export function readConversation({ id, keys, at, item }: Draft, scope: Scope): Pick<UnitSource, "engine" | "model"> {
  const { conversation: earlierId, engine, model } = keys;
  const earlier = scope.conversations.get(earlierId ?? "");
  if (earlierId !== undefined) {
    const place = at("conversation");
    const isRepeated =
      item !== undefined || (scope.item !== undefined && scope.steps.get(earlierId)?.group !== scope.group);
    earlierResult(earlierId, place, scope);
    if (scope.results.has(earlierId) && !earlier)
      place.error(`names ${quote(earlierId)}, which has no one conversation`, "Name a prompt that is not a map.");
    else if (isRepeated)
      place.error(
        "would have the items of a map share one conversation",
        `Give each steps.${earlierId}.output as an input.`,
      );
  }
  const chosen =
    engine === undefined && earlier ? { engine: earlier.engine, model: model ?? earlier.model } : { engine, model };
  if (item === undefined) scope.conversations.set(id, chosen);
  return chosen;
}
