// Which engines a piece of work may go to: the plan's choice and its fallbacks, or the one that the run was moved to.
import { fingerprint } from "../../base/json.ts";
import type { Service } from "../../kernel/index.ts";
import { withFallbacks } from "../../plan/choices.ts";
import { DEFAULT_MODEL_TIMEOUT_MS } from "../../plan/limits.ts";
import type { EngineChoice } from "../../plan/plan.ts";
import type { Assignment, UnitRequest, Units } from "../../process/unit.ts";
import { engineOverrideOf, type Scope } from "../scope.ts";

export interface Candidates {
  /** The engines, in the order in which they are tried. */
  list: Assignment[];
  /** The plan's first choice, or undefined if no other engine can be used. */
  planned: Assignment | undefined;
}

export function candidatesFor({ plan, tree }: Scope, choice: EngineChoice): Candidates {
  const list = withFallbacks(choice).map(({ fallbacks: _, ...each }) => ({
    engine: plan.engines[each.name] as Assignment["engine"],
    choice: each,
  }));
  const movedTo = engineOverrideOf(tree);
  if (!movedTo) return { list, planned: list.length > 1 ? list[0] : undefined };
  // A unit keeps its own timeout on the new engine. The default for model calls is dropped, as it is too short for an
  // agent.
  const hasOwnLimit = choice.timeoutMs !== undefined && choice.timeoutMs !== DEFAULT_MODEL_TIMEOUT_MS;
  const timeoutMs = hasOwnLimit ? choice.timeoutMs : movedTo.choice.timeoutMs;
  return { list: [{ ...movedTo, choice: { ...movedTo.choice, timeoutMs } }], planned: list[0] };
}

export function serviceOf(
  { tree }: Scope,
  units: Units,
  assignment: Assignment,
  request: Pick<UnitRequest, "env" | "envSources">,
): Service {
  const { engine, choice } = assignment;
  const account = units.accountOf?.(assignment, request) ?? fingerprint([choice.name, choice.model]);
  return { slot: tree.slots.ofEngine(choice.name, engine), account: `account ${account}` };
}
