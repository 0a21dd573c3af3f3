import type { Json } from "../base/json.ts";
import { type RetryPolicy, toFailure } from "../kernel/index.ts";
import type { Unit } from "../plan/plan.ts";
import type { Outcome, UnitContext, UnitControl, UnitRequest, Units } from "../units/types.ts";
import { attemptWork } from "./attempt.ts";
import { askDriver, isDriven, type Task } from "./driver.ts";
import { isUnitsOwn, reasonOf } from "./errors.ts";
import type { Job, Lane } from "./job.ts";
import { formatName } from "./names.ts";
import { bindAll } from "./references.ts";
import { environmentOf } from "./request.ts";
import type { Rest } from "./rest.ts";
import { unitSignature } from "./signature.ts";

/** Something for a process or a model to do, as one kernel step. */
export interface Work<Result> {
  /** What a gate or a loop adds to the lane's name. Work without it is a unit, and counts against `max_units`. */
  part?: string;
  key: unknown;
  /** It gives a rerun no cause to run the steps that wait for this one. */
  isNoWork?: boolean;
  engine?: string;
  /** What the engine is asked, for the one that is no process. */
  task?: Task;
  context: UnitContext;
  env: Record<string, string>;
  retryPolicy: RetryPolicy;
  perform(units: Units, request: UnitRequest, control: UnitControl): Promise<Outcome<Result>>;
}

/** All that a unit's result depends on. */
export function unitKey(job: Job, unit: Unit, lane: Lane): unknown {
  const { scope } = job;
  const bound = unit.kind === "child" ? bindAll(unit.with, scope, lane.item?.value) : undefined;
  return [
    unitSignature(unit, scope.plan),
    job.hash,
    lane.item?.value,
    lane.feedback,
    environmentOf(job, unit, { ...lane, worktree: undefined }),
    bound,
  ];
}

export function retryPolicy({ scope }: Job, { max, on }: Unit["retry"]): RetryPolicy {
  return {
    // A queued item is tried again by the run that handed it out.
    maximumAttempts: scope.input.item ? 1 : max + 1,
    initialInterval: scope.tree.services.rehearsal ? 0 : 500,
    maximumInterval: 60_000,
    retryOn(error) {
      if (!isUnitsOwn(error) || (on && !on.some((reason) => reason === reasonOf(error)))) return false;
      return Number(toFailure(error).details?.retryAfterMs ?? 0);
    },
  };
}

/** During a backoff an item lends its seat, and so does a child run once all of its units are in one. */
export function restOf({ scope }: Job, lane: Lane): Rest {
  return (pause) => scope.pace.rest(lane.rest?.(pause) ?? pause);
}

/** Does the work within the tree's slots and budgets, or answers from the record. */
export function dispatch<Result extends object | Json>(job: Job, lane: Lane, work: Work<Result>): Promise<Result> {
  const { tree, plan, steps, ledger, pace } = job.scope;
  if (job.reuse && !work.isNoWork) job.reuse.ran++;
  if (isDriven(job, work.engine)) return askDriver(job, lane, work);
  const units = job.unitsFor(work);
  let counted = false;

  async function admit(): Promise<() => void> {
    const release = await tree.slots.take();
    try {
      // A command that reports a failure must be able to report a spent budget too.
      if (work.engine !== undefined || (units > 0 && !job.isHandler)) ledger.check(units);
    } catch (error) {
      release();
      throw error;
    }
    counted = false;
    ledger.add({ units });
    return () => {
      if (!counted) ledger.add({ units: -units });
      release();
    };
  }

  const options = {
    name: formatName({ ...lane.name, part: work.part }),
    label: lane.item?.label,
    key: work.key,
    retryPolicy: work.retryPolicy,
    slot: work.engine === undefined ? undefined : tree.slots.ofEngine(plan, work.engine),
    admit,
    stopsRun: job.stopsRun,
    duringBackoff: restOf(job, lane),
  };
  return pace.work(() =>
    steps.run(options, (attempt) =>
      attemptWork(job, lane, work, attempt, () => {
        counted = true;
        attempt.addUsage({ units });
      }),
    ),
  );
}

/** Records an earlier run's result as this run's own, at no cost. */
export function copy(
  job: Job,
  lane: Lane,
  work: Pick<Work<Json>, "part" | "key">,
  read: () => Promise<Json>,
): Promise<Json> {
  if (job.reuse) job.reuse.copied++;
  const name = formatName({ ...lane.name, part: work.part });
  return job.scope.steps.run({ name, key: work.key, label: lane.item?.label }, read);
}
