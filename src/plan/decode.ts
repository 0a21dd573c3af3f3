import { messageOf, PawlError } from "../base/errors.ts";
import { sha256 } from "../base/json.ts";
import { choicesOf } from "./choices.ts";
import { MAX_DEPTH, MAX_EMBEDDED_BYTES, MAX_PLAN_BYTES } from "./limits.ts";
import { referencesOf, targetsOf, waitsOf } from "./order.ts";
import type { MapStep, Plan, Reference, Step, UnitStep } from "./plan.ts";
import { planShape } from "./plan-shape.ts";
import { isReference, parseReference } from "./reference.ts";
import { shapeErrorsOf, showPath } from "./syntax/shape.ts";
import { childrenOf } from "./tree.ts";
import { count, quote } from "./words.ts";

let shape: ReturnType<typeof planShape> | undefined;

function corrupt(reason: string): never {
  throw new PawlError("PLAN_CORRUPT", `The stored plan is damaged: ${reason}`, {
    hint: "Start a new run from the workflow's source with `pawl run`.",
  });
}

/**
 * `steps` holds the ids that may be read from here. A group's references to the outside are checked with the step that
 * contains it.
 */
function isReadable(reference: Reference, plan: Plan, steps: Set<string>, hasItem = false): boolean {
  const { root, name } = parseReference(reference);
  if (root === "params") return Object.hasOwn(plan.params, name);
  if (root === "item") return hasItem || plan.group === true;
  return steps.has(name) || (plan.group === true && !plan.steps.some(({ id }) => id === name));
}

function unitStepProblem(step: UnitStep | MapStep, plan: Plan): string | undefined {
  const engine = step.unit.kind === "prompt" ? step.unit.engine : [];
  if (choicesOf(step).some(({ name }) => !Object.hasOwn(plan.engines, name)))
    return "names an engine that the plan lacks";
  if (step.gate?.each && step.kind !== "map") return "checks each item and is not a map";
  if (step.kind === "map" && step.unit.worktree && step.gate?.run && !step.gate.each) {
    return "has worktrees, and a command that checks the whole map";
  }
  if (step.kind === "map" && step.graph?.needs && step.unit.worktree?.land && step.gate && !step.gate.each)
    return "lands its items one by one, and has a gate over them all";
  const until = step.kind === "unit" ? step.repeat?.until : undefined;
  if (until && "output" in until && !isReference(`item.${until.output}`)) return "ends its loop on no field";
  if (step.cleanup && (step.if || step.unit.worktree)) return "has a cleanup, and `if` or a worktree";
  if (step.gate?.escalate && step.unit.kind !== "prompt") return "escalates what is not a prompt";
  const items = step.kind === "map" && "value" in step.over ? step.over.value : undefined;
  if (items !== undefined && (!Array.isArray(items) || items.length > plan.maxMapItems)) {
    return "maps over something that is not a list within the limit";
  }
  if (step.unit.kind === "prompt" && Array.isArray(engine) && engine.length !== items?.length) {
    return "does not have one engine for each item";
  }
  return undefined;
}

function stepProblem(step: Step, index: number, plan: Plan, earlier: Set<string>): string | undefined {
  const reads = referencesOf(step);
  const unreadable =
    reads.step.find((reference) => !isReadable(reference, plan, earlier)) ??
    reads.unit.find((reference) => !isReadable(reference, plan, earlier, step.kind === "map"));
  if (unreadable) return `cannot read ${quote(unreadable)}`;
  if (step.needs?.some((id) => !earlier.has(id))) return "needs a step that does not come before it";
  if (step.if && (step.needs || step.kind === "route")) return "has `if` and a place in the order";
  const waits = step.needs && waitsOf(step, plan.steps.slice(0, index));
  if (JSON.stringify(step.after) !== JSON.stringify(waits)) return "waits for the wrong steps";
  if (step.kind !== "route") return "unit" in step ? unitStepProblem(step, plan) : undefined;
  const later = new Set(plan.steps.slice(index + 1).flatMap((other) => (other.if ? [] : [other.id])));
  return targetsOf(step).every((id) => id === null || later.has(id)) ? undefined : "routes to no later step";
}

function planProblem(plan: Plan): string | undefined {
  if (new Set(plan.steps.map(({ id }) => id)).size < plan.steps.length) return "two steps share an id";
  if (!plan.task && (plan.schedules || plan.workingDirectory)) return "a workflow has what only a task may have";
  if (plan.task && (plan.steps.length > 1 || childrenOf(plan).some((child) => child.plan.task))) {
    return "a task has several steps or uses another task";
  }
  const ordered = new Set<string>();
  for (const [index, step] of plan.steps.entries()) {
    const problem = stepProblem(step, index, plan, ordered);
    if (problem) return `step ${quote(step.id)} ${problem}`;
    if (!step.if) ordered.add(step.id);
  }
  const unreadable = Object.values(plan.outputs ?? {}).find(({ from }) => !isReadable(from, plan, ordered));
  return unreadable && `an output cannot read ${quote(unreadable.from)}`;
}

/** Checks a plan and its children. `above` is the number of workflows above it, and `refs` is the path to it. */
function checkTree(value: unknown, above: number, refs: string[]): Plan {
  const where = refs.length > 0 ? ` (in ${refs.map(quote).join(" → ")})` : "";
  shape ??= planShape();
  const [shapeError] = shapeErrorsOf(shape, value);
  if (shapeError) corrupt(`${showPath(shapeError.path) || "it"} ${shapeError.message}${where}`);
  const plan = value as Plan;
  if (!plan.task && above > MAX_DEPTH) corrupt(`its workflows nest past the depth limit of ${MAX_DEPTH}${where}`);
  if (plan.group && (plan.task || plan.outputs || refs.length === 0)) corrupt(`a group is used as a workflow${where}`);
  // The children are checked first, because a step's references include those of its group.
  for (const child of childrenOf(plan)) checkTree(child.plan, plan.task ? above : above + 1, [...refs, child.ref]);
  const problem = planProblem(plan);
  if (problem) corrupt(`${problem}${where}`);
  return plan;
}

function parse(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    return corrupt(`it is not JSON (${messageOf(error)})`);
  }
}

/** Reads and fully validates a stored plan. The hash shows that a row is intact, but not that Pawl wrote it. */
export function decodePlan(text: string, hash: string): Plan {
  const bytes = Buffer.byteLength(text);
  if (bytes > MAX_PLAN_BYTES) corrupt(`it is ${count(bytes)} bytes, past the limit of ${count(MAX_PLAN_BYTES)}`);
  if (sha256(text) !== hash) corrupt("it does not match its hash");
  const plan = checkTree(parse(text), 0, []);
  const embedded = childrenOf(plan).reduce((sum, child) => sum + Buffer.byteLength(JSON.stringify(child.plan)), 0);
  if (embedded > MAX_EMBEDDED_BYTES) {
    corrupt(`its embedded plans total ${count(embedded)} bytes, past the limit of ${count(MAX_EMBEDDED_BYTES)}`);
  }
  return plan;
}
