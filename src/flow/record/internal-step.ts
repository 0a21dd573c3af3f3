// The interpreter's own kernel steps. Unlike units, they cost nothing and are not retried.
import type { Json } from "../../base/json.ts";
import type { Attempt, StepOptions } from "../../kernel/index.ts";
import { machineFault } from "../errors.ts";
import type { Job, Lane } from "../job.ts";
import type { Role, UnitId } from "../names.ts";
import { record, stepOptions } from "./record.ts";
import type { ReusableResult } from "./reuse.ts";
import { claim } from "./turn.ts";

function runOnce(job: Job, options: StepOptions, work: (attempt: Attempt) => Promise<Json>): Promise<Json> {
  return job.scope.steps.run({ ...options, retryPolicy: { maximumAttempts: 1 }, stopsRun: job.stopsRun }, work);
}

export function internalStep(
  job: Job,
  lane: Lane,
  what: Pick<UnitId, "role" | "pass">,
  work: (attempt: Attempt) => Promise<Json>,
): Promise<Json> {
  return runOnce(job, stepOptions(lane, { ...lane.id, ...what }), work);
}

/**
 * Runs a step that fails the first time and passes after a resume. So the code after it runs only once the user has
 * asked to continue. A replay takes the same path, and so does a rerun that has reused everything up to here.
 */
export async function stopUntilResumed(job: Job, lane: Lane, role: Role, error: Error): Promise<void> {
  await record(job, lane, { id: { ...lane.id, role }, isFileless: true, isInternal: true }, (options) =>
    runOnce(job, options, ({ attempt }) => (attempt === 1 ? Promise.reject(error) : Promise.resolve(null))),
  );
}

/** Takes a checkpoint of the lane's files. Returns null outside git. */
export async function snapshot(
  job: Job,
  lane: Lane,
  what: Pick<UnitId, "role" | "pass">,
  then: (checkpoint: string | null) => Promise<string | null> = async (checkpoint) => checkpoint,
): Promise<string | null> {
  const { workspace, folder } = lane.location;
  await claim(job, workspace);
  return (await internalStep(job, lane, what, () => workspace.snapshot(folder).then(then).catch(machineFault))) as
    | string
    | null;
}

/** The checkpoint that a step's diff or its worktrees start from. */
export async function startingPoint(job: Job, lane: Lane, role: "base" | "origin"): Promise<string | null> {
  const { workspace, folder, shared } = lane.location;
  // The recorded checkpoint must be used in a span that was reused whole, or without a timeline, as those files are
  // gone.
  const isRedone = ({ span }: ReusableResult): boolean =>
    workspace.timeline !== undefined &&
    shared?.span.reusedFrom === undefined &&
    (role === "origin" || span !== undefined);
  return (await record(job, lane, { id: { ...lane.id, role }, isInternal: true, isRedone }, (options) =>
    runOnce(job, options, () => workspace.snapshot(folder).catch(machineFault)),
  )) as string | null;
}
