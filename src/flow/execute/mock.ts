import type { Json } from "../../base/json.ts";
import type { Schema } from "../../plan/plan.ts";
import type { Outcome } from "../../process/unit.ts";
import { unitError } from "../errors.ts";
import type { Job, Lane } from "../job.ts";
import type { UnitId } from "../names.ts";
import { record } from "../record/record.ts";

/** Stores a mock as the outcome of this work, which does not run and costs nothing. */
export function recordMock<Result extends object | Json>(
  job: Job,
  lane: Lane,
  id: UnitId,
  mock: Outcome<Result>,
): Promise<Result> {
  return record(job, lane, { id, isFileless: true, isMocked: true }, (named) =>
    job.scope.steps.run({ ...named, retryPolicy: { maximumAttempts: 1 }, stopsRun: job.stopsRun }, () => {
      if (!mock.ok) throw unitError(mock);
      return mock.value;
    }),
  ) as Promise<Result>;
}

/** The result of the lane's unit, signal or question, if the run was given a mock for it. */
export function mockedResult(job: Job, lane: Lane, schema: Schema | undefined): Promise<Json> | undefined {
  const mock = job.scope.tree.mocking?.result(job.scope.input.path, lane.id, schema);
  return mock && recordMock(job, lane, lane.id, mock);
}
