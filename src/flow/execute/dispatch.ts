import type { Json } from "../../base/json.ts";
import { type RetryPolicy, type StepOptions, toFailure } from "../../kernel/index.ts";
import type { Unit } from "../../plan/plan.ts";
import { isUnitsOwn, reasonOf } from "../errors.ts";
import type { Job, Lane } from "../job.ts";
import type { Rest } from "../limits/rest.ts";
import { record } from "../record/record.ts";
import { unitSignature } from "../record/signature.ts";
import { bindAll } from "../references.ts";
import { attemptWork } from "./attempt.ts";
import { askDriver, isDriven } from "./driver.ts";
import { variablesOf } from "./request.ts";
import { idOf, type Work } from "./work.ts";

/** All that a unit's result depends on. */
export function unitKey(job: Job, unit: Unit, lane: Lane): unknown {
  const { scope } = job;
  const bound = unit.kind === "child" ? bindAll(unit.with, scope, lane.item?.value) : undefined;
  return [
    unitSignature(unit, scope.plan),
    job.hash,
    lane.item?.value,
    lane.feedback,
    variablesOf(job, unit, lane),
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
  const { key, match, onCopy } = work;
  const execute = isDriven(job, work.engine) ? askDriver : runAttempts;
  return record(job, lane, { id: idOf(lane, work), key, match, onCopy }, (named) => execute(job, lane, work, named));
}

function runAttempts<Result extends object | Json>(
  job: Job,
  lane: Lane,
  work: Work<Result>,
  named: StepOptions,
): Promise<Result> {
  const { tree, plan, steps, ledger, pace } = job.scope;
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
    ...named,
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
