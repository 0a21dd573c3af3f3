// One attempt at a piece of work: the request that goes out, what it spends, and what its failure means.
import { type Attempt, BlockedError, PauseError } from "../../kernel/index.ts";
import type { Outcome, UnitEvent, UnitFailure } from "../../units/types.ts";
import { machineFault, unitError } from "../errors.ts";
import type { Job, Lane } from "../job.ts";
import { BUDGET_EXCEEDED } from "../limits/budget.ts";
import { formatName } from "../names.ts";
import { enter } from "../record/record.ts";
import { Meter } from "./meter.ts";
import { requestFor } from "./request.ts";
import { idOf, type Work } from "./work.ts";

const FIRST_PAUSE_MS = 1000;
const LONGEST_GUESSED_PAUSE_MS = 300_000;

/** The codes of attempts that were stopped from outside. They count as no unit, and their conversation goes on. */
const INTERRUPTIONS = new Set<string | undefined>(["LLM_RATE_LIMIT", "AUTH", BUDGET_EXCEEDED]);

/** `count` is called if the attempt counts against `max_units`. */
export async function attemptWork<Result>(
  job: Job,
  lane: Lane,
  work: Work<Result>,
  attempt: Attempt,
  count: () => void,
): Promise<Result> {
  const { ledger, tree, input } = job.scope;
  const { context, env, role } = work;
  const id = idOf(lane, work);
  const request = requestFor(job, lane, {
    name: formatName(id),
    attempt: attempt.attempt,
    context,
    env,
  });
  if (role === undefined) request.continues = conversationOf(lane, attempt);
  const meter = new Meter(ledger);
  const emit = (event: UnitEvent): void => {
    if (event.type === "usage") {
      meter.read(event);
      job.tell({ type: "spent", unit: request.name, usage: meter.usage });
    } else if (event.type === "notice") job.notice(event.text, lane.item?.label);
    else if (event.type === "activity") job.tell({ ...event, unit: request.name });
    else job.tell({ type: "output", unit: request.name, attempt: request.attempt, stream: event.stream }, event.text);
  };
  async function perform(signal: AbortSignal): Promise<Outcome<Result>> {
    const control = { signal, emit, leaseLeft: attempt.leaseLeft, costLeft: () => ledger.costShare };
    const entered = await enter(job, lane, id, control);
    if (!entered.ok) return entered;
    return work.perform(tree.services.units(input.path, job.scope.run), request, control);
  }

  try {
    const outcome = await (work.engine !== undefined && ledger.isLimited
      ? withinBudget(job, attempt.signal, perform)
      : perform(attempt.signal).catch(machineFault));
    meter.read(outcome);
    if (outcome.ok && work.engine !== undefined && !tree.services.rehearsal) meter.answered();
    if (!outcome.ok && !tree.services.rehearsal) throwIfNoVerdict(outcome, attempt);
    count();
    if (!outcome.ok) throw unitError(outcome);
    return outcome.value;
  } finally {
    attempt.addUsage(meter.usage);
  }
}

/** The unit whose conversation an agent goes on with. */
function conversationOf({ id }: Lane, { attempt, lastFailure }: Attempt): string | undefined {
  if (INTERRUPTIONS.has(lastFailure?.code)) return formatName(id);
  return attempt === 1 && id.try ? formatName({ ...id, try: id.try - 1 }) : undefined;
}

/** Work that a spent budget aborts fails with the budget's error, so that what it used is recorded. */
async function withinBudget<Result>(
  { scope }: Job,
  outer: AbortSignal,
  perform: (signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  const controller = new AbortController();
  const abort = (): void => controller.abort(outer.reason);
  const unguard = scope.ledger.guard(controller);
  outer.addEventListener("abort", abort);
  try {
    return await perform(controller.signal);
  } catch (error) {
    controller.signal.throwIfAborted();
    return machineFault(error);
  } finally {
    outer.removeEventListener("abort", abort);
    unguard();
  }
}

/** A spent quota and a bad key say nothing about the work, so neither `retry` nor `on_error` may act on them. */
function throwIfNoVerdict(failure: UnitFailure, { pauses }: Attempt): void {
  const { message, code, details } = unitError(failure);
  if (failure.reason === "auth") throw new BlockedError(message, { code, details, hint: "Mend the key, then resume." });
  if (failure.reason !== "llm_rate_limit") return;
  const duration = failure.retryAfterMs || Math.min(FIRST_PAUSE_MS * 2 ** pauses, LONGEST_GUESSED_PAUSE_MS);
  throw new PauseError(message, { code, details, duration });
}
