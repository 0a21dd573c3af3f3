import type { Claim } from "../state/claims.ts";
import { cancel, type NewRun } from "../state/commands.ts";
import { BlockedError, NonRetryableError, restoreInner, WorkflowError } from "../state/errors.ts";
import type { StopBody } from "../state/events.ts";
import { isUnderWay } from "../state/history.ts";
import { checkName } from "../state/names.ts";
import type { Operation } from "../state/operation.ts";
import { type ChildEntry, enterChild, owned } from "../state/owner.ts";
import { getOutcome } from "../state/reads.ts";
import { toTime } from "../state/retry.ts";
import { newRunId, type Run, workflowKey } from "../state/run.ts";
import type { Transaction } from "../state/transaction.ts";
import type { ChildOptions, Workflow, WorkflowSpec } from "../workflow.ts";
import type { AttemptOutcome, MakeAttempt, Recorded } from "./attempts.ts";
import type { Execution } from "./execution.ts";
import { timeoutError } from "./function.ts";
import { never } from "./never.ts";
import type { OpenStep } from "./open-step.ts";
import { DEFAULT_QUEUE, prepareRun } from "./prepare.ts";
import { waitForRelease } from "./released.ts";

type Commit = Parameters<MakeAttempt>[1];

/** An attempt that starts or resumes a child run, in this process where it can, and waits for it to stop. */
export function runChild(step: OpenStep, options: ChildOptions, spec: WorkflowSpec, input: unknown): MakeAttempt {
  const { execution, name, record, facts } = step;
  const { group, journal, waits } = execution;
  const { claimant } = group.host;
  const { workflows, values, observer } = group.context;
  const workflow = "body" in spec ? (spec as Workflow) : workflows.get(workflowKey(spec));
  const queue = options.queue ?? (workflow ? null : (execution.run.queue ?? DEFAULT_QUEUE));
  if (queue !== null) checkName("A queue's name", queue);
  const began = group.clock.now();
  const deadline = (): number | undefined =>
    options.timeout === undefined ? undefined : toTime(options.timeout, group.clock.now());
  const timeoutMs = (deadline() ?? began) - began;

  async function prepareChild(): Promise<NewRun> {
    const run = await prepareRun(spec, input, values);
    const observed = observer && (await observer.labels({ run: execution.run, step: name }));
    const labels = { ...run.labels, ...options.labels, ...observed };
    return { ...run, id: newRunId(), parent: execution.run.id, labels, queue, priority: execution.run.priority };
  }

  async function begin(entry: ChildEntry, child: string): Promise<Claim | undefined> {
    const usage = isUnderWay(record) ? undefined : options.usage;
    record.child = child;
    record.wait = { until: deadline() };
    let claimed: Claim | undefined;
    await journal.commit(
      { type: "step.waiting", name, data: { ...facts, ...record.wait, child, queue: queue ?? undefined, usage } },
      {
        *also(tx) {
          claimed = yield* enterChild(tx, entry, claimant);
        },
      },
    );
    execution.usageTracker.entered(child);
    return claimed;
  }

  /** A canceled child on a queue cannot be resumed until its owner has stopped its steps, so this waits for that. */
  async function resume(child: string): Promise<Claim | undefined> {
    if (queue !== null) await group.busyWith(waitForRelease(group.store, child, claimant, () => execution.mayAttempt));
    const value = values.encode(options.resumeWith?.(), "The resume's data");
    // A queued child keeps running without its parent. If it failed meanwhile, that failure must count as an attempt.
    const unlessFailed = queue !== null && record.isOutcomeUnknown === true;
    return execution.mayAttempt ? begin({ resume: child, value, unlessFailed }, child) : never();
  }

  function rejoin(child: string): Promise<Claim | undefined> {
    return group.busyWith(
      group.store.write(function* (tx) {
        return (yield* owned(tx, journal.position)) && (yield* enterChild(tx, { follow: child }, claimant));
      }),
    );
  }

  /** Waits for the child's outcome. `local` is the child's execution if it runs in this group. */
  async function follow(child: string, local: Execution | undefined): Promise<AttemptOutcome> {
    for (let late = false; ; ) {
      // The wait is opened before the outcome is read, so that a stop between the two is not missed.
      const wait = waits.open({ child, queue: queue ?? undefined, until: record.wait?.until });
      const isActive = local !== undefined && execution.children.has(local);
      const stop = isActive ? undefined : await group.busyWith(outcomeOf(child, local));
      if (stop || late) wait.close();
      if (stop) return toOutcome(child, stop);
      if (late) return group.busyWith(expire(child, local));
      late = !(await wait.woken);
    }
  }

  async function outcomeOf(child: string, local: Execution | undefined): Promise<StopBody | undefined> {
    return (await local?.ended) ?? group.store.read(getOutcome(child));
  }

  async function expire(child: string, local: Execution | undefined): Promise<AttemptOutcome> {
    const error = timeoutError(`Child run ${child}`, timeoutMs);
    await group.store.write((tx) => cancel(tx, child));
    local?.abort(error);
    await local?.ended;
    return { error };
  }

  /**
   * Waits for a child in this group. If possible, the parent records its output in the commit that completes the child.
   */
  function followLocal(local: Execution, commit: Commit): Promise<AttemptOutcome | Recorded> {
    const child = local.run.id;
    function* onlyIf(tx: Transaction): Operation<boolean> {
      return (yield* tx.get(child)).status === "completed";
    }
    return new Promise((resolve, reject) => {
      let recording: Promise<unknown> | undefined;
      local.onCompleting = (value) => {
        if (execution.isEnding) return;
        recording = commit({ value, onlyIf }).then((made) => made.seq > 0 && resolve(made));
      };
      follow(child, local)
        .finally(() => recording)
        .then(resolve, reject);
    });
  }

  async function attempt(commit: Commit): Promise<AttemptOutcome | Recorded> {
    let claimed: Claim | undefined;
    if (record.child === undefined) {
      const create = await group.busyWith(prepareChild()).catch((error: unknown) => ({ error }));
      if ("error" in create) return create;
      claimed = await begin({ create }, create.id);
    } else claimed = await (record.wait ? rejoin(record.child) : resume(record.child));
    if (!claimed) return follow(record.child as string, undefined);
    return followLocal(group.execute(claimed, codeFor(claimed.run, workflow, workflows), execution), commit);
  }

  return async (_attempt, commit) => {
    execution.history.awaitingChild.add(name);
    const outcome = await attempt(commit).catch((error) => void group.fail(error));
    if (!outcome || execution.isEnding) return undefined;
    execution.history.awaitingChild.delete(name);
    return { recorded: "seq" in outcome ? outcome : commit(outcome) };
  };
}

/** Finds the code for a child, which always continues in the version that it began in. */
function codeFor(run: Run, given: Workflow | undefined, known: Map<string, Workflow>): Workflow {
  const kind = workflowKey({ name: run.workflow, version: run.version });
  const found = given && workflowKey(given) === kind ? given : known.get(kind);
  const body = (): never => {
    throw new BlockedError(`This process does not know version ${run.version} of the workflow ${run.workflow}`, {
      code: "WORKFLOW_UNKNOWN",
      hint: "Keep the old version among the workflows until its runs have ended, then resume.",
    });
  };
  return found ?? { name: run.workflow, body };
}

function toOutcome(child: string, stop: StopBody): AttemptOutcome {
  if (stop.type === "run.completed") return { value: stop.value };
  if (!stop.data) return { error: new NonRetryableError(`Child run ${child} was canceled`, { code: "CANCELED" }) };
  const { error } = stop.data;
  return { error: restoreInner(new (error.blocked ? BlockedError : WorkflowError)(error.message, error), error) };
}
