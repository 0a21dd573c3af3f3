import type { Json } from "../base/json.ts";
import { toFailure } from "../kernel/index.ts";
import { isAbandoned, isBlocked, within } from "./errors.ts";
import type { Job } from "./job.ts";
import { runMap } from "./map.ts";
import { runRepeat } from "./repeat.ts";
import type { Routing } from "./route.ts";
import { runSingle } from "./single.ts";
import { runSignalWait, runSleep } from "./wait.ts";

/** How a step ended. */
export type StepEnd = { passed: boolean; error?: unknown };

/** Runs a step, keeps its output and tells how it ended. It never rejects. */
export async function runStep(job: Job, routing: Routing): Promise<StepEnd> {
  const { step, scope } = job;
  job.reuse?.enter();
  try {
    const output = await outputOf(job, routing);
    scope.outputs.set(step.id, output);
    const sound = job.tolerated.length === 0;
    const failed = !sound && step.kind === "unit" && !step.repeat;
    const error = failed ? toFailure(job.tolerated[0]) : undefined;
    job.tell(
      {
        type: "ended",
        status: failed ? "failed" : "completed",
        error,
        final: true,
        sound,
        reuse: job.reuse?.describe(),
      },
      output,
    );
    return { passed: true };
  } catch (error) {
    const ended = { type: "ended", final: false, sound: false, reuse: job.reuse?.describe() } as const;
    if (isAbandoned(error)) job.tell({ ...ended, status: "pending" });
    else job.tell({ ...ended, status: isBlocked(error) ? "blocked" : "failed", error: toFailure(error) });
    return { passed: false, error: within(`Step ${step.id}`, error) };
  }
}

export function skipStep(job: Job): StepEnd {
  job.reuse?.skip();
  job.tell({ type: "ended", status: "skipped", final: true, sound: true, reuse: job.reuse?.describe() });
  return { passed: true };
}

async function outputOf(job: Job, routing: Routing): Promise<Json> {
  const { step } = job;
  if (step.kind === "map") return runMap(job, step);
  job.tell({ type: "started", past: job.reuse?.past?.id });
  // A missing input is the step's failure, and not its unit's.
  job.context();
  if (step.kind === "unit") return step.repeat ? runRepeat(job, step, step.repeat) : runSingle(job, step, job.lane);
  if (step.kind === "route") return routing.choose(step, job.scope);
  return step.kind === "sleep" ? runSleep(job, step) : runSignalWait(job, step);
}
