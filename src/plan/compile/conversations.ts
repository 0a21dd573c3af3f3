import { ancestorsOf } from "../order.ts";
import type { Step } from "../plan.ts";
import type { Location } from "../source.ts";
import type { UnitSource } from "../syntax/format.ts";
import { quote } from "../words.ts";
import type { Draft } from "./draft.ts";
import { earlierResult } from "./results.ts";
import type { Scope } from "./scope.ts";

/**
 * Checks a prompt's `conversation`. Returns the prompt's engine and model, which default to those of the step that it
 * continues.
 */
export function readConversation({ id, keys, at, item }: Draft, scope: Scope): Pick<UnitSource, "engine" | "model"> {
  const { conversation: earlierId, engine, model } = keys;
  const earlier = scope.conversations.get(earlierId ?? "");
  if (earlierId !== undefined) {
    const place = at("conversation");
    const isRepeated =
      item !== undefined || (scope.item !== undefined && scope.steps.get(earlierId)?.group !== scope.group);
    earlierResult(earlierId, place, scope);
    if (scope.results.has(earlierId) && !earlier)
      place.error(
        `names ${quote(earlierId)}, which does not have a single conversation`,
        "Name a prompt that is not a map.",
      );
    else if (isRepeated)
      place.error(
        "would have the items of a map share one conversation",
        `Give each steps.${earlierId}.output as an input.`,
      );
  }
  const chosen =
    engine === undefined && earlier ? { engine: earlier.engine, model: model ?? earlier.model } : { engine, model };
  if (item === undefined) scope.conversations.set(id, { ...chosen, startedBy: earlier?.startedBy ?? id });
  return chosen;
}

/** Returns the conversations that a step or its group continues, each named by the step that started it. */
function continuedBy(step: Step, scope: Scope): string[] {
  if (!("unit" in step)) return [];
  const { unit } = step;
  if (unit.kind === "child") return unit.plan.group ? unit.plan.steps.flatMap((each) => continuedBy(each, scope)) : [];
  const earlier = unit.kind === "prompt" ? scope.conversations.get(unit.conversation ?? "") : undefined;
  return earlier ? [earlier.startedBy] : [];
}

/** Two agents that continued one conversation at the same time would mix up their messages. */
export function refuseOverlapInConversation(step: Step, earlier: Step[], at: Location, scope: Scope): void {
  const own = step.after ? continuedBy(step, scope) : [];
  if (own.length === 0) return;
  const waited = ancestorsOf([...earlier, step]).get(step.id);
  const other = earlier.find(
    (each) => !each.if && !waited?.has(each.id) && continuedBy(each, scope).some((id) => own.includes(id)),
  );
  if (other) {
    const fix = `Add ${other.id} to \`needs\`, or replace \`conversation\` with \`inputs\`.`;
    at.in("needs").error(`lets this step run beside ${quote(other.id)}, and both continue the same conversation`, fix);
  }
}
