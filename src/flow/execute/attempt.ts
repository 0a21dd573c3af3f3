// One attempt at a piece of work: the request that goes out, what it spends, and what its failure means.
import type { Json, JsonObject } from "../../base/json.ts";
import type { Attempt } from "../../kernel/index.ts";
import type { Assigned, Outcome, UnitEvent, UnitFailure, UnitRequest } from "../../process/unit.ts";
import { machineFault, unitError } from "../errors.ts";
import type { Job, Lane } from "../job.ts";
import type { Admitted } from "../limits/admission.ts";
import { formatName } from "../names.ts";
import { NEEDS_PERSON } from "../notes.ts";
import { endWork } from "../record/artifacts.ts";
import { enter } from "../record/record.ts";
import { refuseRedacted } from "../redacted.ts";
import type { Candidates } from "./engines.ts";
import { interruptionOf, isInterruption } from "./interruptions.ts";
import { requestFor } from "./request.ts";
import { idOf, type Work } from "./work.ts";

export async function attemptWork<Result>(
  job: Job,
  lane: Lane,
  work: Work<Result>,
  attempt: Attempt,
  admitted: Admitted,
  candidates: Candidates | undefined,
): Promise<Result> {
  const { assignment, meter } = admitted;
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
  refuseRedacted(job.scope, () => valuesGivenTo(job, request, assignment === undefined));
  const emit = (event: UnitEvent): void => {
    if (event.type === "usage") {
      meter.read(event);
      job.emit({ type: "spent", unit: request.name, usage: meter.usage });
    } else if (event.type === "prompt") emitPrompt(job, request.name, event);
    else if (event.type === "notice") job.notice(event.text, lane.item?.label);
    else if (event.type === "activity" || event.type === "adopted" || event.type === "denied")
      job.emit({ ...event, unit: request.name });
    else job.emit({ type: "output", unit: request.name, attempt: request.attempt, stream: event.stream }, event.text);
  };
  const accepted = work.consultation?.accepted as Outcome<Result> | undefined;
  async function perform(signal: AbortSignal): Promise<Outcome<Result>> {
    if (accepted) return accepted;
    const control = { signal, emit, leaseLeft: attempt.leaseLeft, costLeft: () => ledger.costShare };
    const entered = await enter(job, lane, id, control);
    if (!entered.ok) return entered;
    const assigned = { ...assignment, planned: candidates?.planned } as Assigned;
    const units = tree.services.units(input.path, job.scope.run);
    return work.perform(units, { ...request, ...assigned }, control).finally(() => endWork(job.scope, id));
  }

  try {
    // The budget aborts only agents. A model call is left to finish, since it is paid for once it is made.
    const outcome = await (assignment?.engine.kind === "agent" && ledger.isLimited
      ? withinBudget(job, attempt.signal, perform)
      : perform(attempt.signal).catch(machineFault));
    meter.read(outcome);
    await lane.location.workspace.travel?.afterWork().catch(machineFault);
    if (candidates && !tree.services.dryRun && !accepted) {
      if (!outcome.ok) throwIfInterrupted(job, outcome, attempt, candidates, admitted);
      meter.ended(admitted.kind, outcome.ok);
      const engine = outcome.engine ?? assignment?.choice.name ?? "";
      if (candidates.planned) job.emit({ type: "engine", unit: request.name, engine });
    }
    const pause = work.consultation?.pauseFor(outcome);
    if (pause) throw pause;
    admitted.isCounted = true;
    attempt.addUsage({ units: job.unitsFor(work) });
    if (!outcome.ok) throw unitError(outcome);
    admitted.hasResult = true;
    if (outcome.isRedacted) attempt.addUsage({ redacted: 1 });
    tree.hasRedacted ||= outcome.isRedacted === true;
    return outcome.value;
  } finally {
    attempt.addUsage(meter.usage);
  }
}

function emitPrompt(job: Job, unit: string, { text, shared }: UnitEvent & { type: "prompt" }): void {
  if (shared) job.emitOnce(`prompt ${shared.digest}`, { type: "shared-prompt", digest: shared.digest }, shared.text);
  job.emit({ type: "prompt", unit, shared: shared?.digest }, text);
}

/**
 * Lists the values that a process receives outside a prompt. The root's params are left out because they were checked
 * at the start, and the result under check because a check should see it as it is stored.
 */
function valuesGivenTo({ scope }: Job, { env, item, context }: UnitRequest, isCommand: boolean): [string, Json][] {
  const labelled = (what: string, values: JsonObject): [string, Json][] =>
    Object.entries(values).map(([name, value]) => [`${what} ${name}`, value]);
  const variables = labelled("The variable", env);
  if (!isCommand) return variables;
  const params = labelled("The param", scope.input.path.length === 0 ? {} : context.params);
  return [["Its item", item?.value ?? null], ...variables, ...params, ...labelled("The input", context.inputs)];
}

function throwIfInterrupted(
  job: Job,
  failure: UnitFailure & { engine?: string },
  { lastFailure }: Attempt,
  { list }: Candidates,
  { assignment, meter }: Admitted,
): void {
  const engine = assignment?.choice.name as string;
  const names = list.map(({ choice }) => choice.name);
  const others = names.filter((name) => name !== engine);
  const interruption = interruptionOf(failure, lastFailure, { engine, others, since: job.scope.tree.openedAt });
  if (!interruption) return;
  meter.interrupted();
  const next = failure.engine === undefined && names[names.indexOf(engine) + 1];
  if (next) job.notice(`${failure.message} Its work goes to the engine "${next}".`);
  throw interruption;
}

/** The name of the unit whose conversation the agent continues. */
function conversationOf({ id }: Lane, { attempt, lastFailure }: Attempt): string | undefined {
  if (isInterruption(lastFailure) || lastFailure?.code === NEEDS_PERSON) return formatName(id);
  return attempt === 1 && id.try ? formatName({ ...id, try: id.try - 1 }) : undefined;
}

/** Runs an agent that the budget can abort. It then fails with the budget's error, so that its usage is recorded. */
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
