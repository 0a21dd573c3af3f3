import { isObject } from "../../base/json.ts";
import type { EngineNames } from "../config.ts";
import type { Command, Gate, MapStep, Unit, UnitStep } from "../plan.ts";
import type { Location } from "../source.ts";
import type { CommandSource, StepSource } from "../syntax/format.ts";
import { quote } from "../words.ts";
import { readArgv } from "./commands.ts";
import { checkFieldsRead, refuseCondition } from "./conditions.ts";
import type { Draft } from "./draft.ts";
import { mergeSettings } from "./engines.ts";
import { defaultModel } from "./prompts.ts";
import { unitResult } from "./results.ts";
import type { Scope } from "./scope.ts";
import { checkProse, readTimeout } from "./values.ts";

type GateSource = NonNullable<StepSource["gate"]>;

/**
 * Matches a pipe into `head` at the very end of a script, perhaps followed by programs that only pass their input on.
 */
const ENDS_IN_HEAD = /(?<![|\\])\|\s*head(?:[ \t][^|&;\n()'"`]*)?(?:\|\s*(?:tail|tee|cat)(?:[ \t][^|&;\n()'"`]*)?)*$/;

/** In `sh` a pipeline's status is that of its last command, so `npm test | head` would pass any work. */
function refuseHiddenStatus(command: CommandSource, at: Location, shell = "sh"): void {
  if (typeof command !== "string" || !["sh", "dash"].includes(shell) || command.includes("pipefail")) return;
  if (!ENDS_IN_HEAD.test(command.trimEnd())) return;
  const fix = "Use `tail`, or set `shell: bash` on the step, which fails on any part of a pipeline.";
  at.error("ends in `| head`, which hides a failure of the command before it", fix);
}

/** Compiles the command of a gate or a loop. */
export function checkCommand(command: CommandSource, at: Location, unit: Unit, draft: Draft, scope: Scope): Command {
  refuseHiddenStatus(command, at, draft.keys.shell);
  refuseCondition(command, unitResult(unit), at);
  return commandWithUnitSettings(command, at, unit, draft, scope);
}

/** Builds a command that has the unit's folder and variables, and a timeout of its own. */
export function commandWithUnitSettings(
  command: CommandSource,
  at: Location,
  unit: Unit,
  draft: Draft,
  scope: Scope,
): Command {
  const { cwd, passEnv, akm } = unit.kind === "command" ? unit.command : ({} as Partial<Command>);
  return { argv: readArgv(command, at, draft.keys.shell), cwd, passEnv, akm, timeoutMs: scope.timeoutMs ?? undefined };
}

function judgeOf(gate: GateSource, draft: Draft, scope: Scope): Gate["judge"] {
  const at = draft.at().in("gate");
  const rubric = draft.section?.rubric;
  if (!rubric?.text) {
    for (const key of ["engine", "model"] as const) {
      if (gate[key]) at.in(key).error("is for a judge, and the step has no rubric", "Write one under `### gate`.");
    }
    return undefined;
  }
  const named = gate.engine ?? scope.config.workflow.judgeEngine;
  const units = isObject(draft.keys.engine) ? undefined : draft.keys.engine;
  // A model goes with its engine: a judge that has an engine of its own does not take the unit's model.
  const unitsModel = named === undefined ? (draft.keys.model ?? defaultModel(units, scope)) : undefined;
  const request = { engine: named ?? units, model: gate.model ?? unitsModel, timeoutMs: scope.timeoutMs };
  const namedAt = gate.engine ? at.in("engine") : named === undefined && units ? draft.at("engine") : at;
  return {
    rubric: checkProse(rubric.text, `The rubric of ${quote(draft.id)}`, rubric.at, scope.source),
    engine: scope.engines.choose(request, namedAt),
  };
}

function humanOf({ human }: GateSource, at: Location): Gate["human"] {
  if (typeof human !== "string") return human ? {} : undefined;
  // YAML 1.2 reads these words as text, but the author meant a boolean.
  if (/^(true|false|yes|no|on|off)$/i.test(human.trim())) {
    return at.error("is neither true nor a question", "Write human: true, or the question to ask, or remove it.");
  }
  return { question: human.trim() };
}

/**
 * Compiles `gate.escalate`. With only a model, the later tries stay on the unit's engine. With only an engine, they use
 * that engine's own model.
 */
function escalationOf(
  { escalate, max_loops = 1, human }: GateSource,
  unit: Unit,
  draft: Draft,
  scope: Scope,
): Gate["escalate"] {
  if (!escalate) return undefined;
  const at = draft.at().in("gate", "escalate");
  const { engine: own, llm, timeout } = draft.keys;
  if (unit.kind !== "prompt") return at.error("has no meaning for a step that is not a prompt", "Remove it.");
  if (escalate.engine === undefined && (escalate.model === undefined || isObject(own)))
    return at.hasShapeErrors
      ? undefined
      : at.error("names no engine", "Add `engine`, or a `model` of the step's one engine.");
  if (max_loops === 1 && !human) at.error("has no effect on a gate with one try", "Add max_loops: 2 or more.");
  const engine = escalate.engine ?? (own as EngineNames | undefined);
  const timeoutMs = timeout === undefined ? scope.timeoutMs : readTimeout(timeout, draft.at("timeout"));
  const request = { engine, model: escalate.model, llm: mergeSettings(scope.defaults.llm, llm), timeoutMs };
  const choice = scope.engines.choose(request, escalate.engine ? at.in("engine") : at);
  if (scope.engines.kindOf(choice.name) === "driver" && (unit.readonly || unit.worktree))
    at.error("names the driver, which cannot take over work that is isolated", "Name another engine.");
  return choice;
}

function triesOf({ max_loops: tries = 1 }: GateSource, draft: Draft): number {
  if (tries === 1 || !draft.keys.exec) return tries;
  const at = draft.at().in("gate", "max_loops");
  at.warn("counts as 1, because an `exec` step is never looped", "Use `run` for a command that may be tried again.");
  return 1;
}

/** A step has a gate if it has the `gate` key or a rubric. */
export function compileGate(
  step: UnitStep | MapStep,
  source: StepSource,
  draft: Draft,
  scope: Scope,
): Gate | undefined {
  const rubric = draft.section?.rubric;
  if (source.gate === undefined && !rubric?.text) {
    if (rubric) scope.source.warn(rubric.at, "This rubric is empty, so nothing is judged", "Say what must be true.");
    return undefined;
  }
  const gate = source.gate ?? {};
  const at = draft.at().in("gate");
  if (gate.each && step.kind !== "map") at.in("each").error("is for a map", "Remove it.");
  const run = gate.run === undefined ? undefined : checkCommand(gate.run, at.in("run"), step.unit, draft, scope);
  if (gate.run !== undefined && (step.kind === "unit" || gate.each)) {
    checkFieldsRead(gate.run, unitResult(step.unit), at.in("run"));
  }
  const judge = judgeOf(gate, draft, scope);
  const schema = step.unit.output ?? (step.kind === "map" && !gate.each ? step.output : undefined);
  if (!run && !judge && !gate.human && schema === undefined && !at.hasShapeErrors) {
    const fix = `Give it \`run\` or \`human\`, write a rubric under \`### gate\` in \`## ${step.id}\`, or give the unit an \`output\` schema.`;
    at.error("has nothing to check", fix);
  }
  const [human, escalate] = [humanOf(gate, at.in("human")), escalationOf(gate, step.unit, draft, scope)];
  return { maxLoops: triesOf(gate, draft), each: gate.each ?? false, run, judge, human, escalate };
}
