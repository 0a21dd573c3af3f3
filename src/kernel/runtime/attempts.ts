import { PauseError, toFailure } from "../state/errors.ts";
import type { EventBody, RetryFacts } from "../state/events.ts";
import { endAttempt, retryTimeOf, type StepResult } from "../state/history.ts";
import type { Operation } from "../state/operation.ts";
import { retryDelay, toTime } from "../state/retry.ts";
import type { Usage } from "../state/run.ts";
import { liftPause, type Pause, pauseSlot } from "../state/slots.ts";
import type { Transaction, Write } from "../state/transaction.ts";
import type { AttemptOptions } from "../workflow.ts";
import { type Admission, admit } from "./admission.ts";
import { never } from "./never.ts";
import type { OpenStep } from "./open-step.ts";

export type AttemptOutcome = ({ value: string | undefined } | { error: unknown }) & {
  usage?: Usage;
  ms?: number;
  /** If this condition is false in the transaction, nothing is recorded and `seq` is 0. */
  onlyIf?: Write<boolean>;
};

type AttemptEndEvent = EventBody & { type: "step.completed" | "step.failed" | "step.retrying" };

export type Recorded = AttemptEndEvent & { seq: number };

/** Makes one attempt and passes its outcome to `record`. Returns undefined if the attempt was aborted. */
export type MakeAttempt = (
  attempt: number,
  record: (outcome: AttemptOutcome) => Promise<Recorded>,
) => Promise<{ recorded: Recorded | Promise<Recorded> } | undefined>;

/** Makes attempts until one succeeds or the retry policy gives up. The end of each attempt is one commit. */
export async function runAttempts(
  step: OpenStep,
  options: AttemptOptions,
  makeAttempt: MakeAttempt,
): Promise<StepResult> {
  const { execution, record } = step;
  for (let { retryAt } = record; ; ) {
    if (retryAt !== undefined) {
      const pause = execution.waits.open({ until: retryAt }).woken;
      await (options.duringBackoff?.(pause, record.lastFailure) ?? pause);
    }
    if (execution.patches.saving) await execution.patches.saving;
    const mustWait = options.slot ?? options.services ?? options.admit ?? execution.group.host.takePermit?.();
    const admission = mustWait ? await admit(step, options) : {};
    const finish = (outcome: AttemptOutcome): Promise<Recorded> => commit(step, options, admission, outcome);
    const made = execution.mayAttempt ? await makeAttempt(record.attempts + 1, finish) : undefined;
    admission.release?.();
    const recorded = await (made?.recorded ?? never());
    if (recorded.type !== "step.retrying") return recorded;
    retryAt = retryTimeOf(recorded.data);
  }
}

async function commit(
  step: OpenStep,
  options: AttemptOptions,
  admission: Admission,
  outcome: AttemptOutcome,
): Promise<Recorded> {
  const { journal, group, history, unseenFailures } = step.execution;
  const event = toEndEvent(step, options, outcome);
  const { services } = options;
  const { leave, slotToPause, ignoredPauseSince } = admission;
  const paused = event.type === "step.retrying" && event.data.paused ? event.data : undefined;
  const pause = paused && slotToPause !== undefined && pauseFor(paused, services, group.clock.now());
  if (pause && services) Object.assign(paused, { slot: slotToPause, isAdvisory: pause.isAdvisory });
  if (event.type !== "step.completed") endAttempt(step.record, event.data);
  history.trackRetries(event);
  if (event.type === "step.failed") unseenFailures.add(step.name);
  const committing = journal.commit(event, {
    onlyIf: outcome.onlyIf,
    also:
      leave || pause || ignoredPauseSince !== undefined ? (tx) => settleSlot(tx, admission, event, pause) : undefined,
  });
  const seq = await (pause ? group.context.slots.pausing(slotToPause, pause, committing) : committing);
  return { ...event, seq };
}

/** Updates the slot as an attempt ends: lifts or starts a pause, and releases the attempt's place. */
function* settleSlot(
  tx: Transaction,
  { leave, slotToPause, ignoredPauseSince }: Admission,
  { type }: AttemptEndEvent,
  pause: Pause | false | undefined,
): Operation<void> {
  if (ignoredPauseSince !== undefined && (pause || type === "step.completed"))
    yield* liftPause(slotToPause as string, ignoredPauseSince);
  if (pause) yield* pauseSlot(slotToPause as string, pause);
  if (leave) yield* leave(tx);
}

function pauseFor({ error, until }: RetryFacts, services: AttemptOptions["services"], now: number): Pause | undefined {
  const effect = services?.isPausedBy(error) ?? true;
  if (effect === false) return undefined;
  // A clock that was set back must not make the pause look older than this run.
  const pause = { since: Math.max(now, services?.since ?? 0), until, reason: error.message };
  return effect === true ? pause : { ...pause, until: Math.max(until, now + effect), isAdvisory: true };
}

function toEndEvent(
  { execution, name, record, facts }: OpenStep,
  options: AttemptOptions,
  outcome: AttemptOutcome,
): AttemptEndEvent {
  const data = { ...facts, attempt: record.attempts + 1, usage: outcome.usage, ms: outcome.ms };
  if ("value" in outcome) return { type: "step.completed", name, data, value: outcome.value };
  const now = execution.group.clock.now();
  const failed = { ...data, error: toFailure(outcome.error) };
  if (outcome.error instanceof PauseError)
    return { type: "step.retrying", name, data: { ...failed, until: toTime(outcome.error.ms, now), paused: true } };
  const delay = retryDelay(options.retryPolicy ?? {}, record.failures + 1, outcome.error);
  if (delay === undefined) return { type: "step.failed", name, data: failed };
  return { type: "step.retrying", name, data: { ...failed, until: toTime(delay, now) } };
}
