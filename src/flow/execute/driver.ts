// With `engine: driver`, the agent that called Pawl does the work. It gets its task in a note and answers with a
// signal.

import { formatDuration } from "../../base/duration.ts";
import type { Json } from "../../base/json.ts";
import { schemaErrors } from "../../base/schema.ts";
import type { Attempt, StepOptions } from "../../kernel/index.ts";
import type { Outcome, UnitRequest } from "../../process/unit.ts";
import type { Comparison } from "../../workspace/types.ts";
import { machineFault, unitError } from "../errors.ts";
import { itemOf, type Job, type Lane, unlessStopping } from "../job.ts";
import { amountsFor } from "../limits/budget.ts";
import { Meter } from "../limits/meter.ts";
import { formatName } from "../names.ts";
import { endWork, withOwnPaths } from "../record/artifacts.ts";
import { enter, stepOptions } from "../record/record.ts";
import { whileDelegated } from "../record/turn.ts";
import { noteIfRedacted } from "../redacted.ts";
import { idOf, type Task, type Work } from "./work.ts";

/** The value of a `brief` note. The signal that the note names takes an `Outcome`. */
export interface Brief extends Task, Pick<UnitRequest, "cwd" | "item" | "context" | "artifacts"> {
  /** For a judge, the diffs that it is shown. */
  changes?: Comparison[] | null;
}

export function isDriven({ scope }: Job, engine: string | undefined): boolean {
  return engine !== undefined && scope.plan.engines[engine]?.kind === "driver" && !scope.tree.services.dryRun;
}

/**
 * Has the driver do the work. A step cannot contain a wait, so attempts are counted here. Each is one brief and one
 * report.
 */
export async function askDriver<Result extends object | Json>(
  job: Job,
  lane: Lane,
  work: Work<Result>,
  named: StepOptions,
): Promise<Result> {
  const { steps, ledger } = job.scope;
  const { maximumAttempts = 1, retryOn } = work.retryPolicy;
  const ended = (): Promise<void> => endWork(job.scope, idOf(lane, work)).catch(machineFault);
  for (let turn = 1, failures = 0; ; turn++) {
    const outcome = await exchange(job, lane, work, turn);
    const charge = ({ addUsage }: Attempt): void => {
      const meter = new Meter(ledger);
      meter.read(outcome);
      // The driver's work has a cost even if it reports none.
      addUsage({ ...meter.usage, ...(outcome.costUsd === undefined && { unpriced: 1 }) });
    };
    if (outcome.ok) {
      noteIfRedacted(job.scope, outcome.value);
      return steps.run(named, async (attempt) => {
        await ended();
        charge(attempt);
        return outcome.value;
      });
    }
    const error = unitError(outcome);
    const isLast = ++failures >= maximumAttempts || retryOn?.(error) === false;
    // This step fails only on its first attempt, so a resume moves on to a new brief.
    const failed = stepOptions(lane, { ...idOf(lane, work), driver: { part: "failed", turn } });
    await steps.run({ ...failed, retryPolicy: { maximumAttempts: 1 } }, async (attempt) => {
      if (attempt.attempt > 1) return;
      await ended();
      charge(attempt);
      if (isLast) throw error;
    });
    if (isLast) failures = 0;
  }
}

async function exchange<Result>(job: Job, lane: Lane, work: Work<Result>, turn: number): Promise<Outcome<Result>> {
  const { steps, ledger, tree } = job.scope;
  const id = idOf(lane, work);
  const unit = formatName(id);
  const task = work.task as Task;
  const units = job.unitsFor(work);
  const admit = async (): Promise<() => void> => {
    ledger.check(amountsFor(units));
    ledger.add({ units });
    return () => {};
  };
  const briefing = {
    ...stepOptions({}, { ...id, driver: { part: "brief", turn } }),
    retryPolicy: { maximumAttempts: 1 },
  };
  const changes = await steps.run({ ...briefing, admit, stopsRun: job.stopsRun }, async ({ addUsage, signal }) => {
    const entered = await enter(job, lane, id, { signal, emit() {} }).catch(machineFault);
    if (!entered.ok) throw unitError(entered);
    addUsage({ units });
    tree.workspace.handOut();
    return (await work.changes?.().catch(machineFault)) ?? null;
  });
  const item = itemOf(job.scope, lane);
  const data = withOwnPaths(job.scope, { item, context: work.context });
  const brief: Brief = { ...task, cwd: lane.location.folder, artifacts: tree.artifacts?.folder, ...data, changes };
  const { name: wait, meta } = stepOptions(lane, { ...id, driver: { part: "report", turn } });
  const signal = `report ${unit} ${turn}`;
  job.emitOnce(signal, { type: "brief", wait, signal, unit, turn, item: lane.item?.label }, brief as unknown as Json);
  const waiting = steps.waitForSignal<Outcome<Result> | null>({ name: wait, meta, signal, timeout: task.timeoutMs });
  const report = await whileDelegated(job.scope, unlessStopping(job, lane, waiting));
  if (!report)
    return { ok: false, reason: "timeout", message: `No report came within ${formatDuration(task.timeoutMs ?? 0)}` };
  return validateReport(report.data, task);
}

/** Validates a report. `pawl report` does so too, but a signal can come from anywhere. */
function validateReport<Result>(outcome: Outcome<Result> | null, { output }: Task): Outcome<Result> {
  if (outcome?.ok === false && outcome.reason) return outcome;
  const violations =
    outcome?.ok !== true
      ? ["it is not a report"]
      : output === undefined
        ? []
        : schemaErrors(output, outcome.value as Json);
  if (violations.length === 0) return outcome as Outcome<Result>;
  return {
    ok: false,
    reason: "validation_error",
    message: `The report does not fit its schema: ${violations.join("; ")}`,
  };
}
