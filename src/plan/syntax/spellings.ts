import { isObject } from "../../base/json.ts";
import type { FailureReason } from "../plan.ts";
import type { Location } from "../source.ts";

/** Maps akm 0.10's keys to Pawl's keys for the same thing. */
const SPELLINGS = { workflow: "uses", harness: "engine", connection: "engine" };

/** Maps akm's names in `retry.on` to Pawl's. An empty list marks a failure that cannot happen in Pawl. */
export const AKM_REASONS: Record<string, FailureReason[]> = {
  spawn_failed: ["spawn_failed", "server_error"],
  cooldown: ["llm_rate_limit"],
  llm_invalid_json: ["parse_error"],
  content_policy_reject: ["llm_content_filter"],
  unsupported_type: [],
  no_change: [],
  quality_rejected: [],
};

export function spellingsOf(key: string): string[] {
  return Object.entries(SPELLINGS).flatMap(([other, ours]) => (ours === key ? [other] : []));
}

function respell(mapping: unknown, at: Location, keys: string[]): void {
  if (!isObject(mapping)) return;
  for (const [other, ours] of Object.entries(SPELLINGS)) {
    if (!(other in mapping && keys.includes(ours))) continue;
    const value = mapping[other];
    const isBareName = other === "workflow" && typeof value === "string" && !/[/.]/.test(value);
    if (ours in mapping)
      at.in(other).error(`is another word for \`${ours}\`, which is already set`, "Keep one of them.");
    else mapping[ours] = isBareName ? `workflows/${value}` : value;
    delete mapping[other];
  }
}

/** Rewrites a task, a step or a unit in place. */
export function respellUnit(unit: unknown, at: Location): void {
  respell(unit, at, ["uses", "engine"]);
}

/** Rewrites a workflow's frontmatter in place, so that nothing after this sees another spelling. */
export function respellWorkflow({ defaults, steps }: Record<string, unknown>, root: Location): void {
  respell(defaults, root.in("defaults"), ["engine"]);
  respellSteps(steps, root);
}

function respellSteps(steps: unknown, root: Location): void {
  for (const [index, step] of (Array.isArray(steps) ? steps : []).entries()) {
    if (!isObject(step)) continue;
    const at = root.in("steps", index);
    respellUnit(step, at);
    if (step.unit) respellUnit(step.unit, at.in("unit"));
    if (step.gate) respell(step.gate, at.in("gate"), ["engine"]);
    respellSteps(step.steps, at);
    if (isObject(step.map)) respellUnit(step.map.unit, at.in("map", "unit"));
  }
}
