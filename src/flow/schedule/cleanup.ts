// A step with `cleanup` is undone at every stop and at a cancel, so a resume does it again. Each start has a name of its own.
import type { Json } from "../../base/json.ts";
import { toFailure } from "../../kernel/index.ts";
import { ancestorsOf } from "../../plan/order.ts";
import type { Command, UnitStep } from "../../plan/plan.ts";
import { baseCheck } from "../check/checks.ts";
import { within } from "../errors.ts";
import { dispatch } from "../execute/dispatch.ts";
import { finalNote, type Job } from "../job.ts";
import { formatName } from "../names.ts";
import { chore } from "../record/chore.ts";
import type { Scope } from "../scope.ts";

function markOf(what: "began" | "cleaning", { lane }: Job, later = 0): string {
  return `${what} ${formatName(later === 0 ? lane.id : { ...lane.id, stop: (lane.id.stop ?? 0) + later })}`;
}

/** Whether a step that waits for this one has yet to end. */
function isAwaited({ scope, step }: Job): boolean {
  const waiting = [...ancestorsOf(scope.plan.steps)].filter(([, above]) => above.has(step.id));
  return waiting.some(([id]) => !scope.run.hasNote(finalNote({ step: id })));
}

/** Gives the output of the step's latest start, after one more if the last has been undone and is still needed. */
export async function startOrRestart(job: Job, work: () => Promise<Json>): Promise<Json> {
  const { scope, step } = job;
  const { run, cleanups } = scope;
  // A mock sets nothing up, so there is nothing to undo.
  if (scope.tree.mocking?.result(scope.input.path, job.lane.id, undefined)) return work();
  for (; ; job.restart()) {
    job.mark(markOf("began", job));
    // It is committed before the work starts, so that a cancel can tell what there is to undo.
    const cancels = await chore(job, job.lane, { role: "began" }, async () => run.cancels);
    const isCleaning = run.hasNote(markOf("cleaning", job));
    const isUndone = isCleaning || cancels !== run.cancels;
    let output: Json = null;
    const isLast = !isUndone || (job.isReplaying && !run.hasNote(markOf("began", job, 1)) && !isAwaited(job));
    // A cancel's cleanup was another run's work.
    if (isLast && (isCleaning || !isUndone)) cleanups.set(step.id, () => cleanUp(job, output));
    if (isLast || job.isReplaying) output = await work();
    if (isLast) return output;
    // A cleanup that was cut short is finished first. One that fails must not keep the work from going on.
    if (isCleaning) await cleanUp(job, output).catch((error) => job.notice(toFailure(error).message));
  }
}

/** `output` is what the step gave, or null if it did not come to its end. */
export async function cleanUp(job: Job, output: Json): Promise<void> {
  const { unit, cleanup } = job.step as UnitStep;
  const lane = { ...job.lane, location: job.scope.location };
  try {
    job.mark(markOf("cleaning", job));
    // This commits the mark, without which a resume after a crash would count on what is gone.
    await chore(job, lane, { role: "cleanup", pass: 0 }, async () => null);
    await dispatch<Json>(job, lane, {
      ...baseCheck(job, lane, unit, { role: "cleanup" }, { ...job.context(), output }),
      retryPolicy: { maximumAttempts: 1 },
      perform: (units, request, control) => units.command({ ...request, command: cleanup as Command }, control),
    });
  } catch (error) {
    throw within(`The cleanup of step ${job.step.id}`, error);
  }
}

/** Undoes the steps that have started, the last in the file first. One that fails does not hold back the others. */
export async function runCleanups({ plan, cleanups }: Scope): Promise<unknown[]> {
  const errors: unknown[] = [];
  for (const { id } of cleanups.size > 0 ? plan.steps.toReversed() : [])
    await cleanups
      .get(id)?.()
      .catch((error) => errors.push(error));
  return errors;
}
