import { except, PawlError } from "../base/errors.ts";
import type { Json } from "../base/json.ts";
import { schemaErrors } from "../base/schema.ts";
import type { Plan } from "../plan/plan.ts";
import { endProcesses } from "../process/stop.ts";
import { redact } from "../secrets/redactor.ts";
import { view } from "../views/inspect/runs.ts";
import type { RunView } from "../views/types.ts";
import { refuseReserved } from "./asks/signals.ts";
import { redactorOf, secretValues } from "./credentials.ts";
import { runsPlan, type Session } from "./session.ts";
import { needsTeardown } from "./teardown.ts";

/** How long to wait for a run's owner to release it. After that, the units of a stuck owner are ended without it. */
const OWNER_TIMEOUT_MS = 5000;
/** On another machine, only the worker can end the units, or its supervisor when the lease expires. */
const WORKER_TIMEOUT_MS = 120_000;

/** Cancels a run. Returns the id of the teardown run that ran its `if: always` steps and cleanups, if it had any. */
export async function cancel(session: Session, id: string): Promise<string | undefined> {
  const { kernel, runsFolder } = session;
  await kernel.cancel(id);
  const runs = await kernel.tree(id);
  const ids = runs.map((run) => run.id);
  const how = { sparesBackground: await needsTeardown(session, id) };
  await endProcesses(runsFolder, ids, how);
  // An owner may start one more unit before it sees the cancellation. A queued child has its own owner.
  const since = Date.now();
  for (const run of runs.filter(({ id: each, queue, owner }) => owner !== null && (each === id || queue !== null))) {
    const timeoutMs = session.isShared && run.queue !== null ? WORKER_TIMEOUT_MS : OWNER_TIMEOUT_MS;
    await kernel.released(run.id, () => Date.now() - since <= timeoutMs);
  }
  const run = await kernel.get(id);
  if (run.status === "canceled") await endProcesses(runsFolder, ids, how);
  if (runsPlan(run) && run.parent === null && !kernel.isHeld(run))
    await (await import("./files/open.ts")).abandonRun(session, id);
  try {
    return await (await import("./drive.ts")).tearDown(session, id);
  } finally {
    if (how.sparesBackground && (await kernel.get(id)).status === "canceled") await endProcesses(runsFolder, ids);
  }
}

/** Sends a signal to every run of the tree that waits for it. If none does yet, the run itself stores the signal. */
export async function signal(
  session: Session,
  id: string,
  name: string,
  given: Json,
): Promise<{ root: string; drive: boolean; redacted: boolean }> {
  const { kernel } = session;
  const run = await view(session, id, false);
  const waiting = waitersFor(name, run);
  const hasPlan = runsPlan(await kernel.get(id));
  if (hasPlan) refuseReserved(id, name);
  if (hasPlan && waiting.length === 0 && run.status !== "completed") await checkAwaited(session, id, name);
  const data = hasPlan ? (await redactorOf(session, id))(given) : redact(given, secretValues(session.env, undefined));
  const redacted = JSON.stringify(data) !== JSON.stringify(given);
  const receivers = waiting.length > 0 ? waiting : [id];
  if (hasPlan) for (const each of receivers) checkPayload(await session.planOf(each), name, data);
  await Promise.all(receivers.map((each) => kernel.signal(each, name, data)));
  const root = await kernel.root(id);
  // A canceled run is not reopened. It keeps the signal until the user resumes it.
  const reopens = hasPlan && (root.status === "failed" || root.status === "blocked");
  // RUN_HELD is harmless here, because the process that has just claimed the run will find the stored signal.
  if (reopens)
    await (await import("./drive.ts")).reopen(session, root.id, {}, { isAnswer: true }).catch(except("RUN_HELD"));
  const open = reopens || root.status === "waiting" || root.status === "running";
  return { root: root.id, drive: open && root.queue === null && (reopens || !kernel.isHeld(root)), redacted };
}

function waitersFor(name: string, run: RunView): string[] {
  const below = run.steps.flatMap(({ children = [] }) => children.flatMap((child) => waitersFor(name, child)));
  return run.steps.some(({ waitingFor }) => waitingFor?.signal === name) ? [run.id, ...below] : below;
}

function signalsOf(plan: Plan, deep: boolean): string[] {
  return plan.steps.flatMap((step) => {
    if (step.kind === "signal") return [step.signal];
    return deep && "unit" in step && step.unit.kind === "child" ? signalsOf(step.unit.plan, deep) : [];
  });
}

/** Refuses a payload that no wait with this name accepts, since it would only fail the run. */
function checkPayload({ steps }: Plan, name: string, data: Json): void {
  const violations = steps.flatMap((step) =>
    step.kind === "signal" && step.signal === name ? [schemaErrors(step.output ?? true, data)] : [],
  );
  if (violations[0] === undefined || violations.some((errors) => errors.length === 0)) return;
  throw new PawlError("VALIDATION_ERROR", `The signal "${name}" does not fit its schema: ${violations[0].join("; ")}`, {
    hint: "Nothing was sent. Give a JSON payload that fits, after the signal's name.",
  });
}

/** Refuses a signal that no step will ever wait for, which is usually a typo in its name. */
async function checkAwaited(session: Session, id: string, name: string): Promise<void> {
  const plan = await session.planOf(id);
  if (signalsOf(plan, false).includes(name)) return;
  const known = [...new Set(signalsOf(plan, true))];
  if (known.includes(name)) {
    throw new PawlError(
      "SIGNAL_UNKNOWN",
      `Only a child workflow takes the signal "${name}", and none is waiting for it now`,
      {
        hint: `Send it when \`pawl status ${id}\` shows the wait, or send it to the child's own id.`,
      },
    );
  }
  const hint = known.length > 0 ? `Its signals are: ${known.join(", ")}.` : "It has no step that waits for a signal.";
  throw new PawlError("SIGNAL_UNKNOWN", `No step of run ${id} waits for a signal "${name}"`, { hint });
}
