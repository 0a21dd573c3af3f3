// With `engine: driver`, the agent that called Pawl does the work. It is told by a note, and answers with a signal.
import { formatDuration } from "../base/duration.ts";
import type { Json } from "../base/json.ts";
import { schemaErrors } from "../base/schema.ts";
import type { Attempt } from "../kernel/index.ts";
import type { Schema } from "../plan/plan.ts";
import type { Outcome, UnitRequest } from "../units/types.ts";
import type { Work } from "./dispatch.ts";
import { unitError } from "./errors.ts";
import { openWorktree } from "./folder.ts";
import type { Job, Lane } from "./job.ts";
import { Meter } from "./meter.ts";
import { formatName } from "./names.ts";
import { folderOf } from "./scope.ts";
import { unlessStopping } from "./wait.ts";

/** What is asked: a unit's result, or with `rubric` a judge's verdict on `context.output`. */
export interface Task {
  instructions: string;
  output?: Schema;
  rubric?: string;
  base?: string | null;
  timeoutMs?: number;
}

/** The value of a `brief` note. The signal that the note names takes an `Outcome`. */
export type Brief = Task & Pick<UnitRequest, "cwd" | "item" | "context">;

export function isDriven({ scope }: Job, engine: string | undefined): boolean {
  return engine !== undefined && scope.plan.engines[engine]?.kind === "driver" && !scope.tree.services.rehearsal;
}

/** A wait cannot lie inside a step, so the attempts are counted here. Each is one brief and one report. */
export async function askDriver<Result extends object | Json>(
  job: Job,
  lane: Lane,
  work: Work<Result>,
): Promise<Result> {
  const { steps, ledger } = job.scope;
  const name = formatName({ ...lane.name, part: work.part });
  const label = lane.item?.label;
  const { maximumAttempts = 1, retryOn } = work.retryPolicy;
  for (let turn = 1, failures = 0; ; turn++) {
    const outcome = await exchange(job, lane, work, name, turn);
    const charge = ({ addUsage }: Attempt): void => {
      const meter = new Meter(ledger);
      meter.read(outcome);
      // The driver has worked whether or not it says what that took.
      addUsage({ ...meter.usage, ...(outcome.costUsd === undefined && { unpriced: 1 }) });
    };
    if (outcome.ok) {
      return steps.run({ name, label, key: work.key }, (attempt) => {
        charge(attempt);
        return outcome.value;
      });
    }
    const error = unitError(outcome);
    const isLast = ++failures >= maximumAttempts || retryOn?.(error) === false;
    // It fails only the first time, so a resume comes past it to a new brief.
    await steps.run({ name: `${name}/failed~${turn}`, label, retryPolicy: { maximumAttempts: 1 } }, (attempt) => {
      if (attempt.attempt > 1) return;
      charge(attempt);
      if (isLast) throw error;
    });
    if (isLast) failures = 0;
  }
}

async function exchange<Result>(
  job: Job,
  lane: Lane,
  work: Work<Result>,
  unit: string,
  turn: number,
): Promise<Outcome<Result>> {
  const { steps, ledger } = job.scope;
  const task = work.task as Task;
  const units = job.unitsFor(work);
  const admit = async (): Promise<() => void> => {
    ledger.check(units);
    ledger.add({ units });
    return () => {};
  };
  await steps.run({ name: `${unit}/brief~${turn}`, admit }, ({ addUsage }) => addUsage({ units }));
  const cwd = (await openWorktree(job, lane)) ?? folderOf(job.scope);
  const item = lane.item && { value: lane.item.value, index: lane.item.index };
  const brief: Brief = { ...task, cwd, item, context: work.context };
  const [wait, signal] = [`${unit}/report~${turn}`, `report ${unit} ${turn}`];
  job.tellOnce(signal, { type: "brief", wait, signal, unit, turn, item: lane.item?.label }, brief as unknown as Json);
  const waiting = steps.waitForSignal<Outcome<Result> | null>({ name: wait, signal, timeout: task.timeoutMs });
  const report = await unlessStopping(job, lane, waiting);
  if (!report)
    return { ok: false, reason: "timeout", message: `No report came within ${formatDuration(task.timeoutMs ?? 0)}` };
  return checked(report.data, task);
}

/** `pawl report` refuses these before it sends them, but a signal can come from anywhere. */
function checked<Result>(outcome: Outcome<Result> | null, { output }: Task): Outcome<Result> {
  if (outcome?.ok === false && outcome.reason) return outcome;
  const misses =
    outcome?.ok !== true
      ? ["it is not a report"]
      : output === undefined
        ? []
        : schemaErrors(output, outcome.value as Json);
  if (misses.length === 0) return outcome as Outcome<Result>;
  return { ok: false, reason: "validation_error", message: `The report does not fit its schema: ${misses.join("; ")}` };
}
