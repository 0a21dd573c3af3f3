import type { Json } from "../../base/json.ts";
import {
  type Failure,
  type RetryPolicy,
  type RunStepOptions,
  type StepOptions,
  toFailure,
} from "../../kernel/index.ts";
import type { Unit } from "../../plan/plan.ts";
import { isUnitFailure, reasonOf } from "../errors.ts";
import type { Job, Lane } from "../job.ts";
import { type Admitted, admitAttempt } from "../limits/admission.ts";
import type { ReleaseWhile } from "../limits/permits.ts";
import { NEEDS_PERSON } from "../notes.ts";
import { record } from "../record/record.ts";
import { engineSignature, unitSignature } from "../record/signature.ts";
import { claim } from "../record/turn.ts";
import { bindAll } from "../references.ts";
import { attemptWork } from "./attempt.ts";
import { askDriver, isDriven } from "./driver.ts";
import { candidatesFor, serviceOf } from "./engines.ts";
import { isEngineFailure, pausesEngine } from "./interruptions.ts";
import { argumentsOf, escalationOf } from "./prompt.ts";
import { requestFor, variablesOf } from "./request.ts";
import { idOf, type Work } from "./work.ts";

/** Everything that a unit's result depends on. */
export function unitKey(job: Job, unit: Unit, lane: Lane): unknown {
  const { scope } = job;
  const bound = unit.kind === "child" ? bindAll(unit.with, scope, lane.item?.value) : argumentsOf(job, unit, lane);
  const escalated = escalationOf(job, lane);
  return [
    unitSignature(unit, scope.plan),
    job.hash,
    lane.item?.value,
    lane.feedback,
    variablesOf(job, unit, lane),
    bound,
    // These are left out where they do not apply, since the keys of stored runs were made without them.
    ...(lane.inputs ? [lane.inputs] : []),
    ...(escalated ? [engineSignature(escalated, scope.plan)] : []),
  ];
}

export function retryPolicy({ scope }: Job, { max, on }: Unit["retry"]): RetryPolicy {
  return {
    // A queued item is retried by its parent run.
    maximumAttempts: scope.input.item ? 1 : max + 1,
    initialInterval: scope.tree.services.dryRun ? 0 : 500,
    maximumInterval: 60_000,
    retryOn(error) {
      if (!isUnitFailure(error) || (on && !on.some((reason) => reason === reasonOf(error)))) return false;
      return Number(toFailure(error).details?.retryAfterMs ?? 0);
    },
  };
}

/** During a backoff an item releases its permit. A child run does the same once all of its units are in a backoff. */
export function releaseWhileOf({ scope }: Job, lane: Lane): ReleaseWhile {
  return (pause) => scope.idleTracker.releaseWhile(lane.releaseWhile?.(pause) ?? pause);
}

/** Runs the work within the tree's slots and budgets, or returns its recorded result. */
export function dispatch<Result extends object | Json>(job: Job, lane: Lane, work: Work<Result>): Promise<Result> {
  const { key, match, onCopy } = work;
  const execute = isDriven(job, work.engine?.name) ? askDriver : runAttempts;
  return record(job, lane, { id: idOf(lane, work), key, match, onCopy }, (named) => execute(job, lane, work, named));
}

function runAttempts<Result extends object | Json>(
  job: Job,
  lane: Lane,
  work: Work<Result>,
  named: StepOptions,
): Promise<Result> {
  const { scope } = job;
  const { tree, steps, idleTracker } = scope;
  const { role, context, env, consultation } = work;
  const { name } = named;
  const units = tree.services.units(scope.input.path, scope.run);
  const candidates = work.engine && candidatesFor(scope, work.engine);
  let admitted: Admitted;

  const options: RunStepOptions = {
    ...named,
    meta: candidates ? { ...named.meta, onEngine: true } : named.meta,
    retryPolicy: work.retryPolicy,
    services: candidates && {
      list() {
        const request = requestFor(job, lane, { name, attempt: 1, context, env });
        return candidates.list.map((each) => serviceOf(scope, units, each, request));
      },
      since: tree.openedAt,
      isPausedBy: pausesEngine,
    },
    async admit(admission) {
      const assignment = candidates?.list[admission.service];
      const answer = await admitAttempt(job, { name, lane, role, units, assignment }, admission);
      if ("askAgain" in answer) return answer;
      admitted = answer.admitted;
      return answer.release;
    },
    stopsRun: job.stopsRun,
    async duringBackoff(pause, failure) {
      // The item keeps its permit during an outage, since the next item would only hit the same outage.
      await (isEngineFailure(failure) || failure?.code === NEEDS_PERSON ? pause : releaseWhileOf(job, lane)(pause));
      await consult(failure);
    },
  };
  // No work is in progress while a person is asked, so the run may release its turn in the folder.
  async function consult(failure?: Failure): Promise<void> {
    if (!consultation || (!consultation.isBehind && failure?.code !== NEEDS_PERSON)) return;
    tree.open.work--;
    await consultation.catchUp(failure).finally(() => tree.open.work++);
    await claim(job, lane.location.workspace);
  }
  const run = (): Promise<Result> =>
    steps.run(options, (attempt) => attemptWork(job, lane, work, attempt, admitted, candidates));
  return idleTracker.work(() => (consultation?.isBehind ? consult().then(run) : run()));
}
