import { cancel } from "../state/commands.ts";
import { BlockedError, NonRetryableError, WorkflowError } from "../state/errors.ts";
import { encode, type StopBody } from "../state/events.ts";
import { type ChildEntry, enterChild } from "../state/owner.ts";
import { getOutcome } from "../state/reads.ts";
import { toMs } from "../state/retry.ts";
import { newRunId, type Run } from "../state/run.ts";
import type { ChildOptions, Workflow } from "../workflow.ts";
import { type AttemptOutcome, type MakeAttempt, timeoutError } from "./attempts.ts";
import { never, type OpenStep } from "./open-step.ts";

/** An attempt that starts or resumes a child run, in this process where it can, and waits for it to stop. */
export function runChild(step: OpenStep, options: ChildOptions, workflow: Workflow, input: unknown): MakeAttempt {
  const { execution, name, record, facts } = step;
  const { group, journal, waits } = execution;
  const timeoutMs = options.timeout === undefined ? undefined : toMs(options.timeout);

  async function enter(child: string): Promise<Run | undefined> {
    if (record.wait)
      return group.busyWith(group.store.write((now) => enterChild({ follow: child }, group.claimant, now)));
    const entry: ChildEntry = record.child
      ? { resume: child }
      : {
          create: {
            id: child,
            workflow: workflow.name,
            input: encode(input),
            parent: execution.run.id,
            labels: options.labels,
          },
        };
    record.child = child;
    record.wait = { until: timeoutMs === undefined ? undefined : group.clock.now() + timeoutMs };
    let claimed: Run | undefined;
    await journal.commit(
      { type: "step.waiting", name, data: { ...facts, ...record.wait, child } },
      {
        *also(now) {
          claimed = yield* enterChild(entry, group.claimant, now);
        },
      },
    );
    return claimed;
  }

  async function follow(child: string): Promise<AttemptOutcome> {
    for (let late = false; ; ) {
      // Opened before looking, so that news which comes in between is not missed.
      const news = waits.open({ child, until: record.wait?.until });
      const stop = group.get(child) ? undefined : await group.busyWith(group.store.read(getOutcome(child)));
      if (stop || late) news.close();
      if (stop) return toOutcome(child, stop);
      if (late) return group.busyWith(expire(child));
      late = !(await news.woken);
    }
  }

  async function expire(child: string): Promise<AttemptOutcome> {
    const error = timeoutError(name, timeoutMs ?? 0);
    await group.store.write((now) => cancel(child, now));
    group.get(child)?.abort(error);
    await group.get(child)?.ended;
    return { error };
  }

  return async (_attempt, commit) => {
    const child = record.child ?? newRunId();
    try {
      const claimed = await enter(child);
      if (claimed) group.execute(claimed, workflow, execution);
      const outcome = await follow(child);
      record.wait = undefined;
      return execution.isEnding ? never() : commit(outcome);
    } catch (error) {
      group.fail(error);
      return never();
    }
  };
}

function toOutcome(child: string, stop: StopBody): AttemptOutcome {
  if (stop.type === "run.completed") return { value: stop.value };
  if (!stop.data) return { error: new NonRetryableError(`Child run ${child} was canceled`, { code: "CANCELED" }) };
  const { error } = stop.data;
  return { error: new (error.blocked ? BlockedError : WorkflowError)(error.message, error) };
}
