import type { Json } from "../base/json.ts";
import type { Attempt } from "../kernel/index.ts";
import type { Job, Lane } from "./job.ts";
import { formatName } from "./names.ts";

/** A step of the interpreter's own. It is no unit: it costs nothing and is not retried. */
export function chore(job: Job, lane: Lane, part: string, work: (attempt: Attempt) => Promise<Json>): Promise<Json> {
  const options = {
    name: formatName({ ...lane.name, part }),
    label: lane.item?.label,
    retryPolicy: { maximumAttempts: 1 },
    stopsRun: job.stopsRun,
  };
  return job.scope.steps.run(options, work);
}

/**
 * A step that fails the first time, and passes once a resume has reopened it. So the code after it is reached only when
 * the user has asked to go on, and a replay follows the same way.
 */
export async function stopUntilResumed(job: Job, lane: Lane, part: string, error: Error): Promise<void> {
  await chore(job, lane, part, ({ attempt }) => (attempt === 1 ? Promise.reject(error) : Promise.resolve(null)));
}
