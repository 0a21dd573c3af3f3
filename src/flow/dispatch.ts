import { messageOf } from "../base/errors.ts";
import { asText, type Json } from "../base/json.ts";
import { BlockedError, type RetryPolicy, toFailure } from "../kernel/index.ts";
import type { Unit } from "../plan/plan.ts";
import type { Outcome, UnitContext, UnitControl, UnitRequest, Units } from "../units/types.ts";
import { isUnitsOwn, reasonOf, unitError } from "./errors.ts";
import type { Job, Lane } from "./job.ts";
import { formatName } from "./names.ts";
import { bindAll } from "./references.ts";
import type { Rest } from "./rest.ts";
import { unitSignature } from "./signature.ts";

/** Something for a process or a model to do, as one kernel step. */
export interface Work<Result> {
  /** What a gate or a loop adds to the lane's name. Work without it is a unit, and counts against `max_units`. */
  part?: string;
  key: unknown;
  engine?: string;
  context: UnitContext;
  env: Record<string, string>;
  retryPolicy: RetryPolicy;
  perform(units: Units, request: UnitRequest, control: UnitControl): Promise<Outcome<Result>>;
}

export function environmentOf({ scope }: Job, unit: Unit, lane: Lane): Record<string, string> {
  const own = Object.entries(bindAll(unit.env, scope, lane.item?.value)).map(([name, value]) => [name, asText(value)]);
  return { ...scope.input.inherited?.env, ...Object.fromEntries(own) };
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
    environmentOf(job, unit, lane),
    bound,
  ];
}

export function retryPolicy({ scope }: Job, { max, on }: Unit["retry"]): RetryPolicy {
  return {
    maximumAttempts: max + 1,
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
export function dispatch<Result>(job: Job, lane: Lane, work: Work<Result>): Promise<Result> {
  const { tree, plan, steps, run, input, ledger, pace } = job.scope;
  const name = formatName({ ...lane.name, part: work.part });
  const label = lane.item?.label;
  const units = work.part === undefined ? 1 : 0;

  async function admit(): Promise<() => void> {
    const release = await tree.slots.take(plan, work.engine);
    try {
      // A command that reports a failure must be able to report a spent budget too.
      if (work.engine !== undefined || (units > 0 && !job.isHandler)) ledger.check(units);
    } catch (error) {
      release();
      throw error;
    }
    ledger.add({ units });
    return release;
  }

  const emit: UnitControl["emit"] = ({ type, text }) =>
    type === "notice" ? job.notice(text, label) : job.tell({ type, unit: name, text });

  const options = {
    name,
    label,
    key: work.key,
    retryPolicy: work.retryPolicy,
    admit,
    duringBackoff: restOf(job, lane),
  };
  if (job.reuse) job.reuse.ran++;
  return pace.work(() =>
    steps.run(options, async ({ signal, attempt, addUsage }) => {
      const item = lane.item && { value: lane.item.value, index: lane.item.index };
      const request = {
        runId: run.id,
        stepId: job.step.id,
        name,
        attempt,
        cwd: input.folder,
        item,
        context: work.context,
        env: work.env,
      };
      const outcome = await work
        .perform(tree.services.units(input.path), request, { signal, emit })
        .catch(machineFault);
      const { tokens = 0 } = outcome;
      addUsage(work.engine === undefined ? { units } : { units, tokens, calls: 1 });
      ledger.add({ tokens });
      if (!outcome.ok) throw unitError(outcome);
      return outcome.value;
    }),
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

/** A full disk says nothing about the unit, so neither `retry` nor `on_error` may act on it. */
export function machineFault(error: unknown): never {
  throw new BlockedError(messageOf(error), { code: "MACHINE_FAULT", hint: "Mend the cause, then resume." });
}

/**
 * A step that fails the first time, and passes once a resume has reopened it. So the code after it is reached only when
 * the user has asked to go on, and a replay follows the same way.
 */
export function stopUntilResumed(job: Job, lane: Lane, part: string, error: Error): Promise<void> {
  const options = {
    name: formatName({ ...lane.name, part }),
    label: lane.item?.label,
    retryPolicy: { maximumAttempts: 1 },
  };
  return job.scope.steps.run(options, ({ attempt }) => {
    if (attempt === 1) throw error;
  });
}
