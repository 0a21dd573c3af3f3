import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { except, PawlError } from "../base/errors.ts";
import type { Raise } from "../flow/input.ts";
import type { MachineLimits } from "../flow/limits/slots.ts";
import { type Run, supersededError, type Wait, type Workflow } from "../kernel/index.ts";
import type { Budget, Plan } from "../plan/plan.ts";
import { NEAR_MS } from "../views/inspect/next.ts";
import { spentBudget } from "../views/inspect/summary.ts";
import { isReportSignal } from "./asks/signals.ts";
import { redactorOf } from "./credentials.ts";
import { recordGateVotes } from "./feedback/after-run.ts";
import { adoptEnvironment, environmentOf, removeEnvironment } from "./files/environment.ts";
import type { DriveOptions } from "./follow.ts";
import { localInterpreter, machineLimits } from "./interpreter.ts";
import { withNotifier } from "./notify/index.ts";
import { runsPlan, type Session, type StoredInput } from "./session.ts";
import { storeTeardown } from "./teardown.ts";

const HELD_POLL_MS = 250;

function folderOf({ cwd }: Session, { labels: { folder } }: Run): string {
  return typeof folder === "string" ? folder : cwd;
}

/** Checks that the run can be driven on this machine, and returns the root's input. It writes nothing. */
async function checkDrivable(session: Session, root: Run): Promise<StoredInput> {
  const input = await session.input(root.id);
  await session.plan(input.plan);
  if (existsSync(input.folder)) return input;
  throw new PawlError("FOLDER_MISSING", `Run ${root.id} works in ${input.folder}, which is gone`, {
    hint: "Put the folder back, or start a new run.",
  });
}

/** A run that this process has just frozen already has the current limits in its plan. */
async function limitsFor(session: Session, root: Run, folder: string): Promise<MachineLimits> {
  return session.started.has(root.id) ? { engines: new Map() } : machineLimits(folder, session.env);
}

function explainHeld(id: string): (error: unknown) => never {
  return (error) => {
    if (!(error instanceof PawlError) || error.code !== "RUN_HELD") throw error;
    throw new PawlError(error.code, error.message, {
      hint: `Follow it with \`pawl logs -f ${id}\`, or stop it with \`pawl cancel ${id}\`.`,
    });
  };
}

export interface ResumeOptions {
  /** The user accepts the folder as it is. */
  keepFiles?: boolean;
  /** The resume only delivers a signal, so it must not take over the run or change its environment. */
  isAnswer?: boolean;
  /** The engine for all remaining work. */
  engine?: string;
  /** Advice for the first steps that run after the resume. */
  hint?: string;
}

/** A queued run's folder may be on another machine, in which case the local configuration is used. */
async function engineForResume(session: Session, root: Run, plan: Plan, name: string): Promise<Raise["engine"]> {
  const { folder } = await session.input(root.id);
  const caller = { cwd: existsSync(folder) ? folder : session.cwd, env: session.env };
  return (await import("../library/workflows/engines.ts")).engineToMoveTo(name, plan, caller);
}

/**
 * Reopens a stopped run and returns notices for the user. New limits go to the budget that stopped it, or else the
 * root's.
 */
export async function reopen(
  session: Session,
  id: string,
  budget: Budget,
  options: ResumeOptions = {},
): Promise<string[]> {
  const { kernel } = session;
  const root = await kernel.root(id);
  // If a crash kept the stop from being notified, this is the last chance to send it.
  await withNotifier(session, folderOf(session, root), undefined);
  if (root.status === "completed") {
    await (await import("./files/resume.ts")).refuseIfRewound(session, root.id);
    return [];
  }
  if (!runsPlan(root)) {
    if ([...Object.values(budget), options.engine, options.hint].every((limit) => limit === undefined))
      return kernel.resume(root.id).then(() => [], explainHeld(root.id));
    throw new PawlError(
      "USAGE",
      `Run ${root.id} is a run of the code workflow ${root.workflow}, and takes no budget, engine or hint`,
    );
  }
  const successor = await kernel.successor(root);
  if (successor !== undefined) throw supersededError(root.id, successor);
  const plan = await session.planOf(root.id);
  // A queued run uses its worker's folder and configuration, so they are not checked here.
  if (root.queue === null) await limitsFor(session, root, (await checkDrivable(session, root)).folder);
  const engine = options.engine === undefined ? undefined : await engineForResume(session, root, plan, options.engine);
  // A crash may have interrupted the cancel. Its cleanups must finish before the steps that they undo run again.
  if (root.status === "canceled") await tearDown(session, root.id);
  const hint = options.hint?.trim() ? (await redactorOf(session, root.id))(options.hint.trim()) : undefined;
  const isHeld = kernel.isHeld(root);
  const isTakenOver = isHeld && !options.isAnswer && (await (await import("./paused.ts")).isPaused(session, root.id));
  const changes =
    isHeld && !isTakenOver ? [] : await (await import("./files/resume.ts")).checkFolder(session, root.id, options);
  const stop = await kernel.outcome(root, { values: false });
  const raise: Raise = { ...budget, engine, hint, path: spentBudget(stop?.data?.error)?.path ?? [] };
  await kernel.resume(root.id, raise, { idleAt: isTakenOver ? root.seq : undefined }).catch(explainHeld(root.id));
  // The engine may be newer than the plan, and its key must not be stored with the other variables.
  const key = engine?.engine.kind === "llm" ? engine.engine.apiKeyVariable : undefined;
  const keyVariables = [...(plan.keyVariables ?? []), ...(key ? [key] : [])];
  return options.isAnswer ? changes : [...changes, ...adoptEnvironment(session, root.id, { ...plan, keyVariables })];
}

/** Drives a run while it can make progress without the user. Queued items are waited for until they are stuck. */
async function driveHere(session: Session, id: string, workflow: Workflow, options: DriveOptions): Promise<void> {
  const { signal, attended } = options;
  const [itemsStuck, done] = [new AbortController(), new AbortController()];
  let watching: Promise<void> | undefined;
  const shouldWaitFor = ({ until, signal: name, child, queue }: Wait): boolean => {
    if (child !== undefined) return queue !== undefined && !itemsStuck.signal.aborted;
    // The driver started this process, and cannot report until it exits.
    if (name !== undefined && isReportSignal(name)) return false;
    return name === undefined || attended || Number(until) - Date.now() <= NEAR_MS;
  };
  const watchItems = async (): Promise<void> => {
    await (await import("./follow.ts")).untilStuck(session, id, { signal: done.signal, attended });
    itemsStuck.abort();
  };
  const linger = ({ waits }: { waits: Wait[] }): number => {
    // `watchItems` rejects only when the drive is over.
    if (waits.some(({ queue }) => queue !== undefined)) watching ??= watchItems().catch(() => {});
    return waits.some(shouldWaitFor) ? Number.POSITIVE_INFINITY : 0;
  };
  await session.kernel
    .drive(id, workflow, { signal, linger, reconsider: itemsStuck.signal })
    .catch(explainHeld(id))
    .finally(() => done.abort());
  await watching;
  if (!itemsStuck.signal.aborted || signal?.aborted) return;
  // An answer may have come before the run had parked.
  const { Watch } = await import("../views/inspect/watch.ts");
  const { run } = await new Watch(session.kernel, id).refresh();
  if (run.status === "running") await driveHere(session, id, workflow, options);
}

export async function drive(session: Session, id: string, options: DriveOptions): Promise<void> {
  const { kernel } = session;
  const root = await kernel.root(id);
  await withNotifier(session, folderOf(session, root), options.onNotify, async (wrap) => {
    if (!options.joins) return driveRoot(session, root, wrap, options);
    const tryDrive = async (): Promise<true | undefined> =>
      driveRoot(session, await kernel.get(root.id), wrap, options).then(() => true as const, except("RUN_HELD"));
    while (!(await tryDrive()) && !options.signal?.aborted) await sleep(HELD_POLL_MS);
  });
}

/** Waits for a canceled run's teardown to end, whichever process drives it. Returns its id, if there is one. */
export async function tearDown(session: Session, id: string): Promise<string | undefined> {
  const teardown = await storeTeardown(session, id);
  if (teardown === undefined) return undefined;
  const tryDrive = async (): Promise<true | undefined> =>
    driveRoot(session, await session.kernel.get(teardown), (workflow) => workflow, { attended: false }).then(
      () => true as const,
      except("RUN_HELD"),
    );
  while (!(await tryDrive())) await sleep(HELD_POLL_MS);
  return teardown;
}

async function driveRoot(
  session: Session,
  root: Run,
  wrap: (workflow: Workflow) => Workflow,
  { signal, attended }: DriveOptions,
): Promise<void> {
  const { kernel } = session;
  if (root.status === "completed") return;
  if (root.queue !== null) return (await import("./follow.ts")).followQueued(session, root.id, { signal, attended });
  const { folder } = await checkDrivable(session, root);
  const limits = await limitsFor(session, root, folder);
  const { plans, isShared } = session;
  const { env, fault } = session.started.has(root.id) ? { env: session.env } : environmentOf(session, root.id);
  const own = await session.units();
  const units = env === session.env ? own : own.withEnvironment(env);
  const workflow = localInterpreter({ units, records: kernel, kernel, env, plans, limits, isShared, isQueued: false });
  await driveHere(session, root.id, wrap(fault ? { ...workflow, body: () => Promise.reject(fault) } : workflow), {
    signal,
    attended,
  });
  if ((await kernel.get(root.id)).status === "completed") removeEnvironment(session, root.id);
  if (!root.labels.mocked) await recordGateVotes(session, root.id);
}
