import { PawlError } from "../../base/errors.ts";
import { fingerprint } from "../../base/json.ts";
import { StepError } from "../state/errors.ts";
import type { StepKind } from "../state/events.ts";
import { fitsKind, reopenStep, STATED_KINDS, type StepResult } from "../state/history.ts";
import { checkCount, checkName, storedName } from "../state/names.ts";
import { checkPolicy } from "../state/retry.ts";
import type { Attempt, AttemptOptions, RunStepOptions, StepApi, WorkflowSpec } from "../workflow.ts";
import { runBroadcast, runTransaction } from "./atomic.ts";
import { type MakeAttempt, runAttempts } from "./attempts.ts";
import { runChild } from "./children.ts";
import type { Execution } from "./execution.ts";
import { runFunction } from "./function.ts";
import { map } from "./map.ts";
import { never } from "./never.ts";
import type { OpenStep } from "./open-step.ts";
import { receive, sleep } from "./wait-steps.ts";

export function createSteps(execution: Execution): StepApi {
  const { values } = execution.group.context;
  const uses = new Map<string, number>();

  function uniqueName(name: string): string {
    const count = uses.get(name) ?? 0;
    uses.set(name, count + 1);
    return count === 0 ? name : uniqueName(`${name}:${count}`);
  }

  function diverge(message: string): Promise<never> {
    execution.fail(new PawlError("REPLAY_DIVERGED", message));
    return never();
  }

  /**
   * Returns the step's recorded result, or does the work if there is none. Either way, the result comes from the
   * record.
   */
  async function memoized(
    kind: StepKind,
    options: AttemptOptions,
    work: (step: OpenStep) => Promise<StepResult>,
  ): Promise<StepResult> {
    if (execution.isEnding) return never();
    const name = uniqueName(storedName("A step", options.name));
    const hash = options.key === undefined ? undefined : fingerprint(options.key);
    const record = execution.history.takeStep(name);
    if (!fitsKind(record, kind))
      return diverge(`Step ${name} was recorded by step.${record.kind ?? "run"}, and the code now calls step.${kind}`);
    if (record.result && record.result.data.hash !== hash)
      return diverge(`Step ${name} was recorded with other inputs than it has now`);
    if (record.result?.type === "step.failed" && record.result.seq < execution.history.resumedAt) {
      if (options.stopsRun?.(new StepError(name, record.result.data.error))) reopenStep(record);
    }
    const facts = {
      kind: STATED_KINDS.includes(kind) ? kind : undefined,
      hash,
      label: options.label,
      meta: options.meta,
    };
    const result = record.result ?? (await work({ execution, name, record, facts }));
    if (!record.result) execution.group.progressed();
    if (result.type === "step.failed") execution.unseenFailures.add(name);
    await execution.delivery.turn(result.seq);
    if (result.type === "step.completed") return result;
    execution.unseenFailures.delete(name);
    throw new StepError(name, result.data.error);
  }

  async function retried(
    kind: StepKind,
    options: AttemptOptions,
    attemptsOf: (step: OpenStep) => MakeAttempt,
  ): Promise<never> {
    const { retryPolicy, slot } = options;
    if (retryPolicy) checkPolicy(retryPolicy);
    if (slot) checkName("A slot's name", slot.name);
    if (slot?.limit !== undefined) checkCount("A slot's limit", slot.limit);
    const result = await memoized(kind, options, (step) => runAttempts(step, options, attemptsOf(step)));
    return values.decode(result.value) as never;
  }

  function run(options: RunStepOptions, work: (attempt: Attempt) => unknown): Promise<never> {
    return retried("run", options, (step) => runFunction(step, options, work));
  }

  return {
    run,
    map: async (options, items, work) =>
      map(run, { ...options, name: uniqueName(storedName("A map", options.name)) }, items, work) as never,
    transaction: (options, work) =>
      retried("transaction", typeof options === "string" ? { name: options } : options, (step) =>
        runTransaction(step, work as never),
      ),
    runWorkflow(workflow, input, { name = workflow.name, retryPolicy, ...rest } = {}) {
      const options = { ...rest, name, retryPolicy: { maximumAttempts: 1, ...retryPolicy } };
      return retried("runWorkflow", options, (step) => runChild(step, options, workflow as WorkflowSpec, input));
    },
    sendSignal: ({ signal, name = `send ${signal}`, data = null }) =>
      retried("sendSignal", { name }, (step) =>
        runBroadcast(step, storedName("A signal", signal), values.encode(data, `The signal ${signal}`)),
      ),
    async sleep(name, duration) {
      if (duration === undefined) throw new PawlError("DURATION_INVALID", "step.sleep needs a name and a duration");
      await memoized("sleep", typeof name === "object" ? name : { name }, (step) => sleep(step, duration));
    },
    async waitForSignal({ name, meta, ...rest }) {
      const options = { ...rest, signal: storedName("A signal", rest.signal) };
      const { data, value } = await memoized("waitForSignal", { name: name ?? options.signal, meta }, (step) =>
        receive(step, options),
      );
      return data.took === undefined ? null : { data: values.decode(value) as never };
    },
  };
}
