import type { Json } from "../base/json.ts";
import { schemaErrors } from "../base/schema.ts";
import { BlockedError, StepError } from "../kernel/index.ts";
import type { Command, Gate, Schema, Unit } from "../plan/plan.ts";
import type { UnitContext, Verdict } from "../units/types.ts";
import { BUDGET_EXCEEDED } from "./budget.ts";
import { dispatch, retryPolicy, type Work } from "./dispatch.ts";
import { reasonOf } from "./errors.ts";
import { snapshot } from "./folder.ts";
import type { Job, Lane } from "./job.ts";
import { formatName } from "./names.ts";
import { askPerson } from "./person.ts";
import { environmentOf } from "./request.ts";
import { engineOf, modelContext } from "./unit.ts";

/** What a gate is asked about. */
export interface Subject {
  unit: Unit;
  gate: Gate | undefined;
  /** For a result that no unit's own schema has covered. */
  schema?: Schema;
  /** The folder before the first try, for the judge's diff. */
  base: string | null;
  /** No earlier run noted how the folder stood, so a copied result could not be judged by what it changed. */
  judgeIsNew: boolean;
}

const JUDGE_RETRY: Unit["retry"] = {
  max: 3,
  on: ["timeout", "spawn_failed", "non_zero_exit", "parse_error", "validation_error", "server_error", "tool_denied"],
};

/** For a judge or a person, this notes how the folder stands. A rerun keeps the earlier note, since the earlier work is still there. */
export async function subjectOf(
  job: Job,
  lane: Lane,
  given: Pick<Subject, "unit" | "gate" | "schema">,
): Promise<Subject> {
  const needsBase = given.gate?.judge ?? given.gate?.human;
  if (!needsBase || lane.worktree) return { ...given, base: lane.worktree?.base ?? null, judgeIsNew: false };
  const kept = lane.mayCopy
    ? job.reuse?.past?.result(formatName({ ...lane.name, part: "base" }), undefined)
    : undefined;
  const owed = lane.name.round === undefined || lane.isOwed ? job.scope.debts?.of(job.step.id)?.base : undefined;
  return { ...given, base: await snapshot(job, lane, "base", kept ?? owed), judgeIsNew: !kept };
}

/** Why a result was rejected. */
export interface Fault {
  feedback: string;
  byPerson?: true;
}

/**
 * Runs a gate's checks in order, and gives the first one's reason to reject. `look` counts the times for one try. Void
 * means that the files changed under an approval, so that no check stands.
 */
export async function findFault(
  job: Job,
  lane: Lane,
  subject: Subject,
  output: Json,
  look: number,
): Promise<Fault | "void" | undefined> {
  const { unit, gate, schema, base } = subject;
  const misses = schema === undefined ? [] : schemaErrors(schema, output);
  if (misses.length > 0) return { feedback: `The result does not fit its schema: ${misses.join("; ")}` };
  const again = look === 1 ? "" : `~${look}`;
  if (gate?.run) {
    const verdict = await verdictOf(job, lane, commandCheck(job, lane, unit, gate.run, `check${again}`, output));
    if (!verdict.passed) return { feedback: verdict.feedback || "The gate's command failed." };
  }
  if (gate?.judge) {
    const verdict = await verdictOf(job, lane, judgeCheck(job, lane, subject, gate.judge, `judge${again}`, output));
    if (verdict?.passed !== true)
      return { feedback: verdict?.feedback || "The judge found the result incomplete, and gave no reason." };
  }
  const answer = gate?.human && (await askPerson(job, lane, { human: gate.human, output, base, again }));
  if (answer === "void") return answer;
  return answer?.approved === false
    ? { feedback: answer.reason || "A person rejected the result, and gave no reason.", byPerson: true }
    : undefined;
}

/** A check that gives no verdict says nothing about the work, so it blocks the run and uses no try. */
export async function verdictOf(job: Job, lane: Lane, work: Work<Verdict>): Promise<Verdict> {
  try {
    return await dispatch(job, lane, work);
  } catch (error) {
    if (!(error instanceof StepError) || error.code === "AUTH" || error.code === BUDGET_EXCEEDED) throw error;
    const [who, code] =
      work.engine === undefined ? ["The check's command", "CHECK_FAILED"] : ["The judge", "JUDGE_FAILED"];
    const hint =
      reasonOf(error) === "context_overflow"
        ? "Name a judge with a larger context in gate.engine, then use `pawl rerun`."
        : undefined;
    throw new BlockedError(`${who} gave no verdict, and the work is kept: ${error.message}`, {
      code,
      hint,
      details: error.details,
      cause: error,
    });
  }
}

export function commandCheck(
  job: Job,
  lane: Lane,
  unit: Unit,
  command: Command,
  part: string,
  output: Json,
): Work<Verdict> {
  return {
    ...baseCheck(job, lane, unit, part, { ...job.context(lane.feedback), output }),
    retryPolicy: { maximumAttempts: 1 },
    async perform(units, request, control) {
      const outcome = await units.check({ ...request, command }, control);
      // Tests that hang are a fault of the work, which the next try should hear of.
      if (outcome.ok || outcome.reason !== "timeout") return outcome;
      return { ok: true, value: { passed: false, feedback: `${outcome.message}\n${outcome.tail ?? ""}`.trim() } };
    },
  };
}

function judgeCheck(
  job: Job,
  lane: Lane,
  { unit, base }: Subject,
  judge: NonNullable<Gate["judge"]>,
  part: string,
  output: Json,
): Work<Verdict> {
  const asked = { ...engineOf(job, judge.engine), instructions: instructionsOf(unit), rubric: judge.rubric, base };
  return {
    ...baseCheck(job, lane, unit, part, { ...modelContext(job, lane, job.context(lane.feedback)), output }),
    engine: judge.engine.name,
    task: { instructions: asked.instructions, rubric: judge.rubric, base, timeoutMs: judge.engine.timeoutMs },
    retryPolicy: retryPolicy(job, JUDGE_RETRY),
    perform: (units, request, control) => units.judge({ ...request, ...asked }, control),
  };
}

function baseCheck(
  job: Job,
  lane: Lane,
  unit: Unit,
  part: string,
  context: UnitContext,
): Pick<Work<Verdict>, "part" | "key" | "context" | "env"> {
  // The unit's `env` may read its item, which a check of the whole map does not have.
  const env =
    job.step.kind === "map" && !lane.item
      ? environmentOf(job, withoutItem(unit), lane)
      : environmentOf(job, unit, lane);
  return { part, key: [job.hash, lane.item?.value, context.output], context, env };
}

function withoutItem(unit: Unit): Unit {
  const env = Object.entries(unit.env).filter(([, binding]) => !("from" in binding && binding.from.startsWith("item")));
  return { ...unit, env: Object.fromEntries(env) };
}

function instructionsOf(unit: Unit): string {
  if (unit.kind === "prompt") return unit.instructions;
  if (unit.kind === "child") return `Run the workflow ${unit.ref}. ${unit.plan.description ?? ""}`.trim();
  const { argv, script } = unit.command;
  return `Run the command ${JSON.stringify(argv)}${script ? ` on this script:\n\n${script.text}` : ""}`;
}
