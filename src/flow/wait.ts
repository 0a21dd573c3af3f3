import { formatDuration } from "../base/duration.ts";
import type { Json } from "../base/json.ts";
import { schemaErrors } from "../base/schema.ts";
import { WorkflowError } from "../kernel/index.ts";
import type { SignalStep, SleepStep } from "../plan/plan.ts";
import { stopUntilResumed } from "./chore.ts";
import { abandoned } from "./errors.ts";
import { type Job, type Lane, stoppingOf } from "./job.ts";
import { formatName } from "./names.ts";

export async function runSleep(job: Job, step: SleepStep): Promise<Json> {
  const { steps, tree } = job.scope;
  if (job.reuse?.past?.sound.has(step.id) && !job.reuse.edited) return null;
  if (job.reuse) job.reuse.ran++;
  if (!tree.services.rehearsal) await unlessStopping(job, job.lane, steps.sleep(formatName(job.lane.name), step.ms));
  return null;
}

/** After a timeout or a payload that does not fit, a resume waits anew. */
export async function runSignalWait(job: Job, step: SignalStep): Promise<Json> {
  const { steps, tree, input } = job.scope;
  const { rehearsal } = tree.services;
  for (let turn = 1; ; turn++) {
    const lane = { ...job.lane, name: { ...job.lane.name, try: turn } };
    const wait = { name: formatName(lane.name), signal: step.signal, timeout: step.timeoutMs };
    const answer = rehearsal
      ? { data: rehearsal.signal(input.path, step) }
      : await unlessStopping(job, job.lane, steps.waitForSignal<Json>(wait));
    const data = answer?.data ?? null;
    const misses = step.output === undefined ? [] : schemaErrors(step.output, data);
    if (answer && misses.length === 0) return data;
    const error = answer
      ? new WorkflowError(`The signal "${step.signal}" does not fit its schema: ${misses.join("; ")}`, {
          code: "VALIDATION_ERROR",
        })
      : new WorkflowError(`No signal "${step.signal}" came within ${formatDuration(step.timeoutMs ?? 0)} (timeout)`, {
          code: "TIMEOUT",
        });
    await stopUntilResumed(job, lane, "missed", error);
  }
}

export function unlessStopping<Result>({ step, scope }: Job, lane: Lane, wait: Promise<Result>): Promise<Result> {
  if (step.if) return wait;
  return Promise.race([wait, stoppingOf(scope, lane).then(() => Promise.reject(abandoned()))]);
}
