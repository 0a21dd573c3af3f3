import { formatDuration } from "../../base/duration.ts";
import { asText, type Json } from "../../base/json.ts";
import { schemaErrors } from "../../base/schema.ts";
import { WorkflowError } from "../../kernel/index.ts";
import type { AskStep, SignalStep, SleepStep } from "../../plan/plan.ts";
import { NEEDS_RERUN } from "../errors.ts";
import { askForReply } from "../execute/reply.ts";
import { type Job, unlessStopping } from "../job.ts";
import { stopUntilResumed } from "../record/internal-step.ts";
import { record, stepOptions } from "../record/record.ts";
import { noteIfRedacted } from "../redacted.ts";
import { bind } from "../references.ts";

export async function runSleep(job: Job, step: SleepStep): Promise<Json> {
  const { steps, tree } = job.scope;
  await record(job, job.lane, { id: job.lane.id, isFileless: true }, async ({ name, meta }) => {
    if (!tree.services.dryRun) await unlessStopping(job, job.lane, steps.sleep({ name, meta }, step.ms));
  });
  return null;
}

/** Waits for a signal. After a timeout or an invalid payload, a resume starts a new wait. */
export async function runSignalWait(job: Job, step: SignalStep): Promise<Json> {
  const { steps, tree, input } = job.scope;
  const { dryRun } = tree.services;
  for (let turn = 1; ; turn++) {
    const lane = { ...job.lane, id: { ...job.lane.id, try: turn } };
    const { name, meta } = stepOptions(lane, lane.id);
    const wait = { name, meta, signal: step.signal, timeout: step.timeoutMs };
    const answer = dryRun
      ? { data: dryRun.signal(input.path, step) }
      : await unlessStopping(job, job.lane, steps.waitForSignal<Json>(wait));
    const data = answer?.data ?? null;
    noteIfRedacted(job.scope, data);
    const violations = step.output === undefined ? [] : schemaErrors(step.output, data);
    if (answer && violations.length === 0) return data;
    const error = answer
      ? new WorkflowError(`The signal "${step.signal}" does not fit its schema: ${violations.join("; ")}`, {
          code: "VALIDATION_ERROR",
        })
      : new WorkflowError(`No signal "${step.signal}" came within ${formatDuration(step.timeoutMs ?? 0)} (timeout)`, {
          code: "TIMEOUT",
        });
    await stopUntilResumed(job, lane, "missed", error);
  }
}

/** The step's `inputs` are shown with the question: a single one as it is, and several by their references. */
export async function runAsk(job: Job, step: AskStep): Promise<Json> {
  const question = asText(bind(step.question, job.scope) ?? "").trim();
  if (question === "") {
    const source = "from" in step.question ? step.question.from : "the question";
    throw new WorkflowError(`There is nothing to ask, since ${source} is empty`, {
      code: "REFERENCE_MISSING",
      hint: `Give the step a \`when\` that skips it. ${NEEDS_RERUN}`,
    });
  }
  const inputs = step.inputs.map((reference): [string, Json] => [reference, bind({ from: reference }, job.scope)]);
  const shown = inputs.length > 1 ? Object.fromEntries(inputs) : inputs[0]?.[1];
  return askForReply(job, job.lane, { question, schema: step.output, shown });
}
