// What decides a result, less what only decides how patiently or how widely it is sought. So a rerun after raising a
// timeout, a retry count or a width keeps all that already worked.
import { fingerprint } from "../base/json.ts";
import type { Command, EngineChoice, Gate, Plan, Step, Unit } from "../plan/plan.ts";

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
    ]);
  signatures.set(unit, signature);
  return signature;
}

export function gateSignature({ each, run, judge, human }: Gate, plan: Plan): string {
  return fingerprint([each, human, run && ofCommand(run), judge && [judge.rubric, ofEngine(judge.engine, plan)]]);
}

export function stepSignature(step: Step, plan: Plan): string {
  if (step.kind !== "unit" && step.kind !== "map") return fingerprint(step);
  const repeat = step.kind === "unit" && step.repeat && [ofCommand(step.repeat.until), step.repeat.output];
  const gate = step.gate && gateSignature(step.gate, plan);
  return fingerprint({ ...step, unit: unitSignature(step.unit, plan), gate, repeat, concurrency: undefined });
}

function workOf(unit: Unit, plan: Plan): unknown {
  if (unit.kind === "command") return [ofCommand(unit.command), unit.lines];
  if (unit.kind === "prompt")
    return [unit.instructions, unit.allow, unit.readonly, [unit.engine].flat().map((each) => ofEngine(each, plan))];
  const child = unit.plan;
  return [unit.with, child.params, child.outputs, child.steps.map((step) => stepSignature(step, child))];
}

function ofWorktree({ worktree }: Unit): unknown {
  return worktree && [worktree.land, worktree.setup && ofCommand(worktree.setup)];
}

function ofCommand(command: Command): unknown {
  return { ...command, timeoutMs: undefined };
}

function ofEngine({ name, model, llm }: EngineChoice, plan: Plan): unknown {
  return { ...plan.engines[name], concurrency: undefined, apiKeyVariable: undefined, model, llm };
}
