import type { Json } from "../../base/json.ts";
import { schemaErrors } from "../../base/schema.ts";
import { BlockedError, StepError } from "../../kernel/index.ts";
import { writtenCommand } from "../../plan/command-text.ts";
import type { Command, Gate, Schema, Unit } from "../../plan/plan.ts";
import type { UnitContext, Verdict } from "../../process/unit.ts";
import type { Comparison } from "../../workspace/types.ts";
import { reasonOf } from "../errors.ts";
import { dispatch, retryPolicy } from "../execute/dispatch.ts";
import { isInterruption } from "../execute/interruptions.ts";
import { recordMock } from "../execute/mock.ts";
import { instructionsOf } from "../execute/prompt.ts";
import { environmentOf } from "../execute/request.ts";
import { modelContext } from "../execute/unit.ts";
import { idOf, type Work } from "../execute/work.ts";
import type { Job, Lane } from "../job.ts";
import { formatName, type UnitId } from "../names.ts";
import { startingPoint } from "../record/internal-step.ts";
import { askPerson } from "./person.ts";

/** What a gate checks. */
export interface GateSubject {
  unit: Unit;
  gate: Gate | undefined;
  /** The schema of a result that no unit's own schema has covered. */
  schema?: Schema;
  /** The checkpoint before the first try, where the judge's diff starts. */
  base: string | null;
  /** For a gate over a map's worktrees, each item's diff, which is shown in place of the folder's changes. */
  items?: Comparison[];
}

const JUDGE_RETRY: Unit["retry"] = {
  max: 3,
  on: ["timeout", "spawn_failed", "non_zero_exit", "parse_error", "validation_error", "server_error", "tool_denied"],
};

/** Builds a gate's subject. For a judge or a person, this takes the checkpoint that their diff starts from. */
export async function subjectOf(
  job: Job,
  lane: Lane,
  given: Pick<GateSubject, "unit" | "gate" | "schema">,
): Promise<GateSubject> {
  const needsBase = given.gate?.judge ?? given.gate?.human;
  const { worktreeBase } = lane.location;
  return {
    ...given,
    base: worktreeBase ? worktreeBase.origin : needsBase ? await startingPoint(job, lane, "base") : null,
  };
}

/** Why a result was rejected. */
export interface Rejection {
  feedback: string;
  by: NonNullable<Lane["rejectedBy"]>;
}

/**
 * Runs a gate's checks in order and returns the first rejection. `checkPass` counts the calls for one try. The result
 * is "void" if the files changed during an approval, so that all checks must run again.
 */
export async function runChecks(
  job: Job,
  lane: Lane,
  subject: GateSubject,
  output: Json,
  checkPass: number,
): Promise<Rejection | "void" | undefined> {
  const { unit, gate, schema, base, items } = subject;
  const violations = schema === undefined ? [] : schemaErrors(schema, output);
  if (violations.length > 0)
    return { feedback: `The result does not fit its schema: ${violations.join("; ")}`, by: "schema" };
  const pass = checkPass === 1 ? undefined : checkPass;
  if (gate?.run) {
    const verdict = await verdictOf(
      job,
      lane,
      commandCheck(job, lane, unit, gate.run, { role: "check", pass }, output),
    );
    if (!verdict.passed) return { feedback: verdict.feedback || "The gate's command failed.", by: "command" };
  }
  if (gate?.judge) {
    const verdict = await verdictOf(
      job,
      lane,
      judgeCheck(job, lane, subject, gate.judge, { role: "judge", pass }, output),
    );
    if (verdict?.passed !== true)
      return {
        feedback: verdict?.feedback || "The judge found the result incomplete, and gave no reason.",
        by: "judge",
      };
  }
  const answer = gate?.human && (await askPerson(job, lane, { human: gate.human, output, base, items, pass }));
  if (answer === "void") return answer;
  return answer?.approved === false
    ? { feedback: answer.reason || "A person rejected the result, and gave no reason.", by: "person" }
    : undefined;
}

/** Runs a check. One that gives no verdict says nothing about the work, so it blocks the run and uses no try. */
export async function verdictOf(job: Job, lane: Lane, work: Work<Verdict>): Promise<Verdict> {
  const id = idOf(lane, work);
  const mock = job.scope.tree.mocking?.verdict(job.scope.input.path, id);
  if (mock) return recordMock(job, lane, id, { ok: true, value: mock });
  try {
    return await dispatch(job, lane, work);
  } catch (error) {
    if (!(error instanceof StepError) || isInterruption(error)) throw error;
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
  what: Pick<UnitId, "role" | "pass">,
  output: Json,
): Work<Verdict> {
  return {
    ...baseCheck(job, lane, unit, what, { ...job.context(lane), output }),
    retryPolicy: { maximumAttempts: 1 },
    async perform(units, request, control) {
      const outcome = await units.check({ ...request, command }, control);
      // Tests that hang are a fault in the work, so the timeout becomes feedback for the next try.
      if (outcome.ok || outcome.reason !== "timeout") return outcome;
      return { ok: true, value: { passed: false, feedback: `${outcome.message}\n${outcome.tail ?? ""}`.trim() } };
    },
  };
}

function judgeCheck(
  job: Job,
  lane: Lane,
  { unit, gate, base, items }: GateSubject,
  judge: NonNullable<Gate["judge"]>,
  what: Pick<UnitId, "role" | "pass">,
  output: Json,
): Work<Verdict> {
  const asked = {
    instructions: taskOf(job, unit, lane),
    rubric: judge.rubric,
    passed: gate?.run && writtenCommand(gate.run),
  };
  const { workspace, folder } = lane.location;
  async function changes(): Promise<Comparison[] | null> {
    const now = items || base === null ? null : await workspace.snapshot(folder);
    return items ?? (base === null || now === null ? null : [{ from: base, to: now }]);
  }
  return {
    ...baseCheck(job, lane, unit, what, { ...modelContext(job, lane, job.context(lane)), output }),
    engine: judge.engine,
    task: { ...asked, timeoutMs: judge.engine.timeoutMs },
    retryPolicy: retryPolicy(job, JUDGE_RETRY),
    changes,
    async perform(units, request, control) {
      const compared = await changes();
      return units.judge(
        { ...request, ...asked, sandbox: judge.sandbox, diff: compared && (await workspace.diff(compared)) },
        control,
      );
    },
  };
}

export function baseCheck(
  job: Job,
  lane: Lane,
  unit: Unit,
  what: Pick<UnitId, "role" | "pass">,
  context: UnitContext,
): Pick<Work<Verdict>, "role" | "pass" | "key" | "context" | "env"> {
  // The unit's `env` may read its item, which a check of the whole map does not have.
  const env =
    job.step.kind === "map" && !lane.item
      ? environmentOf(job, withoutItem(unit), lane)
      : environmentOf(job, unit, lane);
  const denied = unit.kind === "prompt" ? deniedIn(job, lane) : [];
  return {
    ...what,
    key: [job.hash, lane.item?.value, context.output],
    context: denied.length > 0 ? { ...context, denied } : context,
    env,
  };
}

/** The tools that the agent was denied on this try. */
export function deniedIn({ scope }: Job, { id }: Lane): string[] {
  const { run, tree, input } = scope;
  return tree.services.units(input.path, run).deniedOf?.({ runId: run.id, name: formatName(id) }) ?? [];
}

function withoutItem(unit: Unit): Unit {
  const env = Object.entries(unit.env).filter(([, binding]) => !("from" in binding && binding.from.startsWith("item")));
  return { ...unit, env: Object.fromEntries(env) };
}

function taskOf(job: Job, unit: Unit, lane: Lane): string {
  return unit.kind === "prompt" ? instructionsOf(job, unit, lane) : describeUnit(unit);
}

function describeUnit(unit: Unit): string {
  if (unit.kind === "prompt") return unit.instructions;
  if (unit.kind === "child" && unit.plan.group) {
    const steps = unit.plan.steps.flatMap((step) =>
      "unit" in step ? `Step ${step.id}: ${describeUnit(step.unit)}` : [],
    );
    return steps.join("\n\n");
  }
  if (unit.kind === "child") return `Run the workflow ${unit.ref}. ${unit.plan.description ?? ""}`.trim();
  const { argv, script } = unit.command;
  return `Run the command ${JSON.stringify(argv)}${script ? ` on this script:\n\n${script.text}` : ""}`;
}
