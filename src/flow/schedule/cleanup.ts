// A step with `cleanup` is undone at every stop and cancel, so a resume runs it again. Each start has its own name.
import type { Json } from "../../base/json.ts";
import { toFailure } from "../../kernel/index.ts";
import { ancestorsOf } from "../../plan/order.ts";
import type { Command, UnitStep } from "../../plan/plan.ts";
import { baseCheck } from "../check/checks.ts";
import { withPrefix } from "../errors.ts";
import { dispatch } from "../execute/dispatch.ts";
import { finalNote, type Job } from "../job.ts";
import { formatName } from "../names.ts";
import { internalStep } from "../record/internal-step.ts";
import type { Scope } from "../scope.ts";

function markOf(what: "began" | "cleaning", { lane }: Job, later = 0): string {
  return `${what} ${formatName(later === 0 ? lane.id : { ...lane.id, stop: (lane.id.stop ?? 0) + later })}`;
}

/** Whether a step that waits for this one has yet to end. */
function isAwaited({ scope, step }: Job): boolean {
  const waiting = [...ancestorsOf(scope.plan.steps)].filter(([, above]) => above.has(step.id));
  return waiting.some(([id]) => !scope.run.hasNote(finalNote({ step: id })));
}

/** Returns the output of the step's latest start. The step starts again if it was undone and is still needed. */
export async function startOrRestart(job: Job, work: () => Promise<Json>): Promise<Json> {
  const { scope, step } = job;
  const { run, cleanups } = scope;
  // A mock sets nothing up, so there is nothing to undo.
  if (scope.tree.mocking?.result(scope.input.path, job.lane.id, undefined)) return work();
  for (; ; job.restart()) {
    job.mark(markOf("began", job));
    // This step commits before the work starts, so that a cancel can tell what there is to undo.
    const cancels = await internalStep(job, job.lane, { role: "began" }, async () => run.cancels);
    const isCleaning = run.hasNote(markOf("cleaning", job));
    const isUndone = isCleaning || cancels !== run.cancels;
    let output: Json = null;
    const isLast = !isUndone || (job.isReplaying && !run.hasNote(markOf("began", job, 1)) && !isAwaited(job));
    // After a cancel, the teardown run has already done the cleanup.
    if (isLast && (isCleaning || !isUndone)) cleanups.set(step.id, () => cleanUp(job, output));
    if (isLast || job.isReplaying) output = await work();
    if (isLast) return output;
    // An interrupted cleanup is finished first. If it fails, the work still continues.
    if (isCleaning) await cleanUp(job, output).catch((error) => job.notice(toFailure(error).message));
  }
}

/** Runs a step's cleanup. `output` is the step's output, or null if the step did not finish. */
export async function cleanUp(job: Job, output: Json): Promise<void> {
  const { unit, cleanup } = job.step as UnitStep;
  const lane = { ...job.lane, location: job.scope.location };
  try {
    job.mark(markOf("cleaning", job));
    // This commits the mark. Without it, a resume after a crash would rely on something that was already cleaned up.
    await internalStep(job, lane, { role: "cleanup", pass: 0 }, async () => null);
    await dispatch<Json>(job, lane, {
      ...baseCheck(job, lane, unit, { role: "cleanup" }, { ...job.context(), output }),
      retryPolicy: { maximumAttempts: 1 },
      perform: (units, request, control) => units.command({ ...request, command: cleanup as Command }, control),
    });
  } catch (error) {
    throw withPrefix(`The cleanup of step ${job.step.id}`, error);
  }
}

/** Undoes the started steps in reverse file order. A failed cleanup does not stop the others. */
export async function runCleanups({ plan, cleanups }: Scope): Promise<unknown[]> {
  const errors: unknown[] = [];
  for (const { id } of cleanups.size > 0 ? plan.steps.toReversed() : [])
    await cleanups
      .get(id)?.()
      .catch((error) => errors.push(error));
  return errors;
}
