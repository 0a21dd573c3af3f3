import { isUnderWay } from "../state/history.ts";
import { leavePlace, type Pause } from "../state/slots.ts";
import type { Write } from "../state/transaction.ts";
import type { AttemptOptions, Service } from "../workflow.ts";
import type { OpenStep } from "./open-step.ts";

/**
 * How often to check whether another run has lifted a service's pause. A queued run checks less often, because it is
 * replayed each time.
 */
const RECHECK_MS = 10_000;
const QUEUED_RECHECK_MS = 300_000;

/** Permission to start an attempt. */
export interface Admission {
  /**
   * Releases the place in the slot, in the commit that ends the attempt. An abort ends the lease, which frees it too.
   */
  leave?: Write<void>;
  /** Releases whatever the step's own `admit` acquired. */
  release?(): void;
  /** The slot that a `PauseError` pauses. */
  slotToPause?: string;
  /** When that slot's pause began, if the attempt is made in spite of the pause. */
  ignoredPauseSince?: number;
}

interface Paused extends Pick<Pause, "until" | "reason" | "isAdvisory"> {
  slot: string;
  isBackoff?: true;
}

/**
 * Waits until the step has a worker permit, a place in a slot that is not paused, and the consent of its own `admit`.
 */
export async function admit(step: OpenStep, options: AttemptOptions): Promise<Admission> {
  for (;;) {
    let found = await firstUnpaused(step, options, { heedsAdvice: true });
    if (Array.isArray(found) && found.some(({ isAdvisory }) => isAdvisory))
      found = await firstUnpaused(step, options, { heedsAdvice: false });
    if (!Array.isArray(found)) return found;
    await waitForPause(step, options, found);
  }
}

/** Admits the step to the first service that is not paused. If all of them are paused, it returns their pauses. */
async function firstUnpaused(
  step: OpenStep,
  options: AttemptOptions,
  { heedsAdvice }: { heedsAdvice: boolean },
): Promise<Admission | Paused[]> {
  const { group } = step.execution;
  const { slot, services } = options;
  const choices: Partial<Service>[] = services?.list() ?? [{ slot, account: slot?.name }];
  const pauses: Paused[] = [];
  for (const [index, { account, slot }] of choices.entries()) {
    const admission = await acquireWhenReady(step, { ...options, slot }, index);
    if (account === undefined) return admission;
    const pause = await group.orFail(group.context.slots.pause(account));
    const isHeeded = pause && pause.since >= (services?.since ?? 0) && (heedsAdvice || !pause.isAdvisory);
    const obstacle = isHeeded ? pause : backoffFrom(step, account, pause);
    if (!obstacle) return { ...admission, slotToPause: account, ignoredPauseSince: pause?.since };
    await releaseAdmission(step, admission);
    pauses.push({ ...obstacle, slot: account });
  }
  return pauses;
}

/**
 * Returns the step's own backoff for a service. It applies even if another step has since succeeded on that service.
 */
function backoffFrom(
  { record, execution }: OpenStep,
  account: string,
  pause?: Pause,
): Omit<Paused, "slot"> | undefined {
  const until = record.backoffs?.[account] ?? 0;
  return until > execution.group.clock.now()
    ? { until, isBackoff: true, reason: pause?.reason ?? record.lastFailure?.message ?? "" }
    : undefined;
}

async function waitForPause(step: OpenStep, { services }: AttemptOptions, pauses: Paused[]): Promise<void> {
  const { execution, name, facts, record } = step;
  const { slot, until, reason, isBackoff } = pauses.reduce((first, pause) =>
    pause.until < first.until ? pause : first,
  );
  if (record.wait?.until !== until)
    execution.journal.appendLater({ type: "step.waiting", name, data: { ...facts, slot, until, reason, isBackoff } });
  record.wait = { until };
  const recheckAt = execution.group.clock.now() + (execution.run.queue === null ? RECHECK_MS : QUEUED_RECHECK_MS);
  await execution.waits.open({ until: services ? Math.min(until, recheckAt) : until }).woken;
}

/** Repeats `acquire` until it succeeds. Between tries the step holds nothing, so its run may park. */
async function acquireWhenReady(step: OpenStep, options: AttemptOptions, service: number): Promise<Admission> {
  for (;;) {
    const gathered = await step.execution.group.busyWith(acquire(step, options, service));
    if (!("askAgain" in gathered)) return gathered;
    await gathered.askAgain;
  }
}

async function acquire(
  step: OpenStep,
  { slot, admit: own }: AttemptOptions,
  service: number,
): Promise<Admission | { askAgain: Promise<void> }> {
  const { execution, name, record } = step;
  const { group } = execution;
  const admission: Admission = {};
  await group.host.takePermit?.();
  if (slot?.limit !== undefined && Number.isFinite(slot.limit)) {
    const holder = { id: execution.run.id, epoch: execution.run.epoch, step: name };
    const taking = group.context.slots.take({ name: slot.name, limit: slot.limit }, holder, () => execution.mayAttempt);
    if (await taking.catch((error) => group.fail(error))) admission.leave = (tx) => leavePlace(tx, slot.name, holder);
  }
  if (!execution.mayAttempt || !own) return admission;
  try {
    const childUsage = () => execution.usageTracker.of(record.child);
    const mayBeRunning = record.child !== undefined && (record.wait !== undefined || record.isOutcomeUnknown === true);
    const answer = await own({
      attempt: record.attempts + 1,
      service,
      isUnderWay: isUnderWay(record),
      mayBeRunning,
      childUsage,
    });
    if (typeof answer === "function") return { ...admission, release: answer };
    await releaseAdmission(step, admission);
    return answer;
  } catch (error) {
    await releaseAdmission(step, admission);
    throw error;
  }
}

async function releaseAdmission({ execution: { group } }: OpenStep, { leave, release }: Admission): Promise<void> {
  release?.();
  if (leave) await group.busyWith(group.store.write(leave)).catch((error) => group.fail(error));
}
