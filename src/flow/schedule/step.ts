import type { Json } from "../../base/json.ts";
import { toFailure } from "../../kernel/index.ts";
import { confirmApprovals } from "../check/person.ts";
import { isAbandoned, isBlocked, withPrefix } from "../errors.ts";
import { mockedResult } from "../execute/mock.ts";
import { runMap } from "../expand/map.ts";
import { runRepeat } from "../expand/repeat.ts";
import { runSingle } from "../expand/single.ts";
import type { Job } from "../job.ts";
import { releaseJudgeReservations } from "../limits/judges.ts";
import { withFiles } from "../record/turn.ts";
import { startOrRestart } from "./cleanup.ts";
import { conditionHolds } from "./condition.ts";
import type { Routing } from "./route.ts";
import { runAsk, runSignalWait, runSleep } from "./wait.ts";

/** How a step ended. */
export type StepEnd = { passed: boolean; error?: unknown };

/** Runs a step, stores its output and emits how it ended. It never rejects. */
export async function runStep(job: Job, routing: Routing): Promise<StepEnd> {
  const { step, scope } = job;
  try {
    if (step.condition && !conditionHolds(job, step.condition)) {
      routing.skipped.add(step.id);
      return skipStep(job);
    }
    const work = (): Promise<Json> => outputOf(job, routing);
    const output = await ("cleanup" in step ? startOrRestart(job, work) : work()).finally(() =>
      releaseJudgeReservations(job),
    );
    if (job.location.workspace.approvals) await confirmApprovals(job, output);
    scope.outputs.set(step.id, output);
    const sound = job.tolerated.length === 0;
    if (!sound && job.location.shared) job.location.shared.isSound = false;
    const failed = !sound && step.kind === "unit" && !step.repeat;
    const error = failed ? toFailure(job.tolerated[0]) : undefined;
    job.emit(
      {
        type: "ended",
        status: failed ? "failed" : "completed",
        error,
        final: true,
        sound,
        reuse: job.reuse?.describe({ isSkipped: false }),
      },
      output,
    );
    return { passed: true };
  } catch (error) {
    const ended = {
      type: "ended",
      final: false,
      sound: false,
      reuse: job.reuse?.describe({ isSkipped: false }),
    } as const;
    if (isAbandoned(error)) job.emit({ ...ended, status: "pending" });
    else job.emit({ ...ended, status: isBlocked(error) ? "blocked" : "failed", error: toFailure(error) });
    return { passed: false, error: withPrefix(`Step ${step.id}`, error) };
  }
}

export function skipStep(job: Job): StepEnd {
  const reuse = job.reuse?.describe({ isSkipped: true });
  job.emit({ type: "ended", status: "skipped", final: true, sound: true, reuse });
  return { passed: true };
}

async function outputOf(job: Job, routing: Routing): Promise<Json> {
  const { step } = job;
  const { legacyRun } = job.scope.rerun ?? {};
  const recorded = "unit" in step && !step.if ? legacyRun?.outputs.get(step.id) : undefined;
  // Pawl 0.1.0 reused work in ways that are no longer replayed, so the recorded output is used as it is.
  if (legacyRun && recorded !== undefined) return withFiles(job.scope, () => legacyRun.read(recorded));
  if (step.kind === "map") return runMap(job, step);
  job.emit({ type: "started" });
  // Reading the inputs here makes a missing one fail the step instead of its unit.
  job.context();
  if (step.kind === "unit") return step.repeat ? runRepeat(job, step, step.repeat) : runSingle(job, step, job.lane);
  if (step.kind === "route") return routing.choose(step, job.scope);
  if (step.kind === "sleep") return runSleep(job, step);
  return (
    mockedResult(job, job.lane, step.output) ?? (step.kind === "ask" ? runAsk(job, step) : runSignalWait(job, step))
  );
}
