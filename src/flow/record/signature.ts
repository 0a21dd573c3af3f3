// A signature hashes the settings that decide a result. It leaves out timeouts, retry counts and concurrency, so a
// rerun after raising one of those keeps all finished work. A unit is reused by its `unitKey` (`execute/dispatch.ts`),
// which starts from `unitSignature`, so a new setting that affects a unit's result must be added to one of those two.
import { fingerprint } from "../../base/json.ts";
import type { AgentRights, Command, EngineChoice, Gate, Plan, Step, Unit, UntilField } from "../../plan/plan.ts";
import type { Role } from "../names.ts";

const signatures = new WeakMap<Unit, string>();

export function unitSignature(unit: Unit, plan: Plan): string {
  const signature =
    signatures.get(unit) ??
    fingerprint([
      unit.kind,
      unit.output,
      unit.env,
      unit.envSources,
      ofWorktree(unit),
      plan.workingDirectory,
      workOf(unit, plan),
      ...(unit.kind === "prompt" && (unit.arguments ?? unit.conversation) ? [unit.arguments, unit.conversation] : []),
    ]);
  signatures.set(unit, signature);
  return signature;
}

export function gateSignature({ each, run, judge, human, escalate }: Gate, plan: Plan): string {
  const checks = [each, human, run && ofCommand(run), judge && [judge.rubric, ofEngine(judge.engine, plan)]];
  return fingerprint(escalate ? [...checks, ofEngine(escalate, plan)] : checks);
}

export function engineSignature(choice: EngineChoice, plan: Plan): string {
  return fingerprint(ofEngine(choice, plan));
}

export function stepSignature({ description: _, ...step }: Step, plan: Plan): string {
  if (step.kind !== "unit" && step.kind !== "map") return fingerprint(step);
  const repeat = step.kind === "unit" && step.repeat && [ofUntil(step.repeat.until), step.repeat.output];
  const gate = step.gate && gateSignature(step.gate, plan);
  return fingerprint({
    ...step,
    unit: unitSignature(step.unit, plan),
    gate,
    repeat,
    concurrency: undefined,
    cleanup: undefined,
  });
}

const unlanded = new WeakMap<Unit, Unit>();

/** Returns the unit without `land`, which does not affect its result. */
export function withoutLanding(unit: Unit): Unit {
  if (!unit.worktree?.land) return unit;
  const made = unlanded.get(unit) ?? { ...unit, worktree: { ...unit.worktree, land: false } };
  unlanded.set(unit, made);
  return made;
}

const definitions = new WeakMap<Step, Map<Role | undefined, string>>();

/** Hashes the parts of a step that decide the result of work in this role, apart from that work's own key. */
export function definitionOf(role: Role | undefined, step: Step, plan: Plan): string {
  const known = definitions.get(step) ?? new Map<Role | undefined, string>();
  const definition = known.get(role) ?? fingerprint(partsOf(role, step, plan));
  definitions.set(step, known.set(role, definition));
  return definition;
}

function partsOf(role: Role | undefined, step: Step, plan: Plan): unknown {
  if (!("unit" in step)) return { ...step, description: undefined, condition: undefined };
  const { gate } = step;
  const repeat = step.kind === "unit" ? step.repeat : undefined;
  const own: Partial<Record<Role, unknown>> = {
    check: gate?.run && ofCommand(gate.run),
    land: gate?.run && ofCommand(gate.run),
    judge: gate?.judge && [gate.judge.rubric, ofEngine(gate.judge.engine, plan)],
    answer: gate?.human,
    rejected: gate && [gateSignature(gate, plan), gate.maxLoops],
    until: repeat && ofUntil(repeat.until),
    max: repeat && [ofUntil(repeat.until), repeat.max],
  };
  return [unitSignature(withoutLanding(step.unit), plan), role && own[role]];
}

function workOf(unit: Unit, plan: Plan): unknown {
  if (unit.kind === "command") return [ofCommand(unit.command), unit.lines];
  if (unit.kind === "prompt")
    return [
      unit.instructions,
      unit.allow,
      unit.readonly,
      [unit.engine].flat().map((each) => ofEngine(each, plan)),
      ...ofRights(unit),
    ];
  const child = unit.plan;
  return [unit.with, child.params, child.outputs, child.steps.map((step) => stepSignature(step, child))];
}

/**
 * An agent with other permissions may produce another result. The default sandbox is left out, as it differs by
 * machine.
 */
function ofRights({ sandbox = {}, isUnrestricted, tools }: AgentRights): unknown[] {
  const given = [...Object.values(sandbox), isUnrestricted, tools].some((each) => each !== undefined);
  return given ? [sandbox, isUnrestricted, tools] : [];
}

function ofWorktree({ worktree }: Unit): unknown {
  return worktree && [worktree.land, worktree.setup && ofCommand(worktree.setup), ...(worktree.copy ?? [])];
}

function ofUntil(until: Command | UntilField): unknown {
  return "output" in until ? until : ofCommand(until);
}

function ofCommand(command: Command): unknown {
  return { ...command, timeoutMs: undefined };
}

function ofEngine({ name, model, llm }: EngineChoice, plan: Plan): unknown {
  return { ...plan.engines[name], concurrency: undefined, apiKeyVariable: undefined, model, llm };
}
