import { PawlError } from "../../base/errors.ts";
import { fingerprint } from "../../base/json.ts";
import { StepError } from "../state/errors.ts";
import { decode, type EventBody } from "../state/events.ts";
import type { StepResult } from "../state/history.ts";
import { toMs } from "../state/retry.ts";
import type { StepApi, StepOptions } from "../workflow.ts";
import { runAttempts, runFunction } from "./attempts.ts";
import { runChild } from "./children.ts";
import type { Execution } from "./execution.ts";
import { never, type OpenStep } from "./open-step.ts";
import type { Wait } from "./waits.ts";

export function createSteps(execution: Execution): StepApi {
  const uses = new Map<string, number>();

  function uniqueName(name: string): string {
    const count = uses.get(name) ?? 0;
    uses.set(name, count + 1);
    return count === 0 ? name : uniqueName(`${name}:${count}`);
  }

  /** Answers from the feed where it can, and otherwise does the work. Either way the answer is made from the record. */
  async function memoized(options: StepOptions, work: (step: OpenStep) => Promise<StepResult>): Promise<StepResult> {
    if (execution.isEnding) return never();
    const name = uniqueName(options.name);
    const hash = options.key === undefined ? undefined : fingerprint(options.key);
    const record = execution.history.takeStep(name);
    if (record.result && record.result.data.hash !== hash) {
      execution.fail(new PawlError("REPLAY_DIVERGED", `Step ${name} was recorded with other inputs than it has now`));
      return never();
    }
    const result = record.result ?? (await work({ execution, name, record, facts: { hash, label: options.label } }));
    if (result.type === "step.failed") execution.unseenFailures.add(name);
    await execution.delivery.turn(result.seq);
    if (result.type === "step.completed") return result;
    execution.unseenFailures.delete(name);
    throw new StepError(name, result.data.error);
  }

  return {
    async run(options, work) {
      const result = await memoized(options, (step) => runAttempts(step, options, runFunction(step, options, work)));
      return decode(result.value) as never;
    },
    async runWorkflow(workflow, input, options = {}) {
      const named = {
        ...options,
        name: options.name ?? workflow.name,
        retryPolicy: { maximumAttempts: 1, ...options.retryPolicy },
      };
      const result = await memoized(named, (step) => runAttempts(step, named, runChild(step, named, workflow, input)));
      return decode(result.value) as never;
    },
    async sleep(name, duration) {
      const ms = toMs(duration);
      await memoized({ name }, async (step) => {
        await execution.waits.open(await beginWait(step, { ms })).woken;
        return complete(step, {});
      });
    },
    async waitForSignal({ signal, name = signal, timeout }) {
      const ms = timeout === undefined ? undefined : toMs(timeout);
      const result = await memoized({ name }, (step) => receive(step, signal, ms));
      return "took" in result.data && result.data.took !== undefined ? { data: decode(result.value) as never } : null;
    },
  };
}

/** Records the deadline the first time, so that a replay does not start the wait over. */
async function beginWait(
  { execution, name, record }: OpenStep,
  { ms, signal }: { ms?: number; signal?: string },
): Promise<Wait> {
  if (record.wait) return { until: record.wait.until, signal };
  const wait = { until: ms === undefined ? undefined : execution.group.clock.now() + ms, signal };
  await execution.journal.commit({ type: "step.waiting", name, data: wait });
  return wait;
}

async function receive(step: OpenStep, name: string, ms: number | undefined): Promise<StepResult> {
  const { history, waits, journal } = step.execution;
  let signal = history.takeSignal(name, step.record.wait?.until);
  if (!signal) {
    const wait = await beginWait(step, { ms, signal: name });
    let late = false;
    for (
      signal = history.takeSignal(name, wait.until);
      !signal && !late;
      signal = history.takeSignal(name, wait.until)
    ) {
      late = !(await waits.open(wait).woken);
      // A signal that was stored in time counts, even if no poll has fetched it yet.
      if (late) await journal.flush();
    }
  }
  return complete(step, { took: signal?.seq }, signal?.value);
}

async function complete({ execution, name }: OpenStep, data: { took?: number }, value?: string): Promise<StepResult> {
  if (execution.isEnding) return never();
  const event = { type: "step.completed", name, data, value } satisfies EventBody;
  return { ...event, seq: await execution.journal.commit(event) };
}
