import { fingerprint, type Json } from "../../base/json.ts";
import { writtenCommand } from "../../plan/command-text.ts";
import type { CommandUnit, PromptUnit, Schema, Unit } from "../../plan/plan.ts";
import type { Situation, UnitContext } from "../../process/unit.ts";
import type { Job, Lane } from "../job.ts";
import { withoutLanding } from "../record/signature.ts";
import { runChild } from "./child.ts";
import { Consultation } from "./consult.ts";
import { dispatch, retryPolicy, unitKey } from "./dispatch.ts";
import { mockedResult } from "./mock.ts";
import { conversationFor, engineOf, instructionsOf, keepExchange } from "./prompt.ts";
import { queueOf, runQueued } from "./queued.ts";
import { environmentOf } from "./request.ts";
import type { Work } from "./work.ts";

const LINES: Schema = { type: "array", items: { type: "string" } };

/** Runs one unit, with its retries. */
export async function runUnit(job: Job, unit: Unit, lane: Lane): Promise<Json> {
  const mocked = mockedResult(job, lane, unit.kind === "command" && unit.lines ? LINES : unit.output);
  if (mocked) return mocked;
  const queue = queueOf(job, lane);
  if (unit.kind === "child") return queue === undefined ? runChild(job, unit, lane) : runQueued(job, unit, lane, queue);
  const work = unit.kind === "command" ? commandWork(job, unit, lane) : promptWork(job, unit, lane);
  if (queue !== undefined) return runQueued(job, unit, lane, queue);
  if (unit.kind === "command" || lane.item) return dispatch(job, lane, work);
  const result = await dispatch(job, lane, work);
  keepExchange(job, unit, lane, work.context, result);
  return result;
}

const modelContexts = new WeakMap<UnitContext, UnitContext>();

/**
 * Removes the map's list from an item's params. Repeating the list in every prompt would cost quadratically many
 * tokens.
 */
export function modelContext({ step }: Pick<Job, "step">, lane: Pick<Lane, "item">, context: UnitContext): UnitContext {
  if (!lane.item || step.kind !== "map" || !("from" in step.over)) return context;
  const { from } = step.over;
  const made = modelContexts.get(context) ?? {
    ...context,
    params: Object.fromEntries(Object.entries(context.params).filter(([name]) => from !== `params.${name}`)),
  };
  modelContexts.set(context, made);
  return made;
}

function baseWork(job: Job, unit: Unit, lane: Lane): Omit<Work<Json>, "perform"> {
  return {
    key: unitKey(job, unit, lane),
    match: unit.worktree && fingerprint(unitKey(job, withoutLanding(unit), lane)),
    context: job.context(lane),
    env: environmentOf(job, unit, lane),
    retryPolicy: retryPolicy(job, unit.retry),
  };
}

function commandWork(job: Job, unit: CommandUnit, lane: Lane): Work<Json> {
  const { command, output, lines } = unit;
  return {
    ...baseWork(job, unit, lane),
    perform: (units, request, control) => units.command({ ...request, command, output, lines }, control),
  };
}

function checksOf({ step }: Job): Situation["checks"] {
  if (step.kind !== "unit" && step.kind !== "map") return undefined;
  const { gate } = step;
  const until = step.kind === "unit" ? step.repeat?.until : undefined;
  return {
    command: gate?.run && writtenCommand(gate.run),
    rubric: gate?.judge?.rubric,
    isByPerson: gate?.human && true,
    until: until && "argv" in until ? writtenCommand(until) : undefined,
  };
}

function promptWork(job: Job, unit: PromptUnit, lane: Lane): Work<Json> {
  const instructions = instructionsOf(job, unit, lane);
  const { output, allow, readonly, guidance, sandbox, isUnrestricted, tools, skillFiles, idleTimeoutMs } = unit;
  const permissions = { readonly, sandbox, isUnrestricted, tools, skillFiles, idleTimeoutMs };
  const situation = { checks: checksOf(job), rejectedBy: lane.rejectedBy, round: lane.round };
  const isChecked = ("gate" in job.step && job.step.gate !== undefined) || situation.checks?.until !== undefined;
  const consultation = new Consultation(job, lane, !isChecked && !unit.toleratesDenials);
  const choice = engineOf(job, unit, lane);
  const base = baseWork(job, unit, lane);
  return {
    ...base,
    engine: choice,
    task: { instructions, output, timeoutMs: choice.timeoutMs, ...situation },
    context: modelContext(job, lane, base.context),
    consultation,
    perform(units, request, control) {
      const { exchanges, allowed } = consultation;
      const asked = { instructions, output, guidance, exchanges, ...situation, ...conversationFor(job, unit, lane) };
      return units.prompt({ ...request, ...asked, ...permissions, allow: [...allow, ...allowed] }, control);
    },
  };
}
