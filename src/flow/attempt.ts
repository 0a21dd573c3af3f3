// One attempt at a piece of work: the request that goes out, what it spends, and what its failure means.
import { messageOf } from "../base/errors.ts";
import { type Attempt, BlockedError, PauseError } from "../kernel/index.ts";
import { envSourcesOf } from "../plan/secrets.ts";
import type { Outcome, UnitEvent, UnitFailure, UnitRequest } from "../units/types.ts";
import { BUDGET_EXCEEDED } from "./budget.ts";
import type { Work } from "./dispatch.ts";
import { unitError } from "./errors.ts";
import type { Job, Lane } from "./job.ts";
import { Meter } from "./meter.ts";
import { formatName } from "./names.ts";
import { folderOf } from "./scope.ts";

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
  const request = requestFor(job, lane, work, attempt);
  const meter = new Meter(ledger);
  const emit = (event: UnitEvent): void => {
    if (event.type === "usage") meter.read(event);
    else if (event.type === "notice") job.notice(event.text, lane.item?.label);
    else if (event.type === "activity") job.tell({ ...event, unit: request.name });
    else job.tell({ type: "output", unit: request.name, attempt: request.attempt, stream: event.stream }, event.text);
  };
  const perform = (signal: AbortSignal): Promise<Outcome<Result>> =>
    work.perform(tree.services.units(input.path, job.scope.run), request, {
      signal,
      emit,
      leaseLeft: attempt.leaseLeft,
    });

  try {
    const outcome = await (work.engine !== undefined && ledger.isLimited
      ? withinBudget(job, attempt.signal, perform)
      : perform(attempt.signal).catch(machineFault));
    meter.read(outcome);
    if (outcome.ok && meter.usage.unpriced) ledger.addUnpriced();
    if (!outcome.ok && !tree.services.rehearsal) throwIfNoVerdict(outcome, attempt);
    count();
    if (!outcome.ok) throw unitError(outcome);
    return outcome.value;
  } finally {
    attempt.addUsage(meter.usage);
  }
}

function requestFor(job: Job, lane: Lane, work: Work<unknown>, { attempt, lastFailure }: Attempt): UnitRequest {
  const { run, input, tree } = job.scope;
  const name = formatName({ ...lane.name, part: work.part });
  const tryBefore = attempt === 1 && lane.name.try ? formatName({ ...lane.name, try: lane.name.try - 1 }) : undefined;
  return {
    runId: run.id,
    stepId: job.step.id,
    name,
    attempt,
    cwd: folderOf(job.scope),
    item: lane.item && { value: lane.item.value, index: lane.item.index },
    context: work.context,
    env: work.env,
    envSources: "unit" in job.step ? envSourcesOf(job.step.unit, input.inherited?.envSources) : undefined,
    secrets: tree.secrets,
    ...(work.part === undefined && { continues: INTERRUPTIONS.has(lastFailure?.code) ? name : tryBefore }),
  };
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

/** Nor does a full disk. */
export function machineFault(error: unknown): never {
  throw new BlockedError(messageOf(error), { code: "MACHINE_FAULT", hint: "Mend the cause, then resume." });
}
