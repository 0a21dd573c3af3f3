// A teardown is the run that executes the `if: always` steps and the cleanups of a canceled run.
import { FLOW } from "../flow/input.ts";
import { readCanceled } from "../flow/record/canceled.ts";
import { isStopped, runIdFor } from "../kernel/index.ts";
import { hasTeardown } from "../plan/teardown.ts";
import { inheritEnvironment } from "./files/environment.ts";
import type { Session, StoredInput } from "./session.ts";

/** Whether canceling this run may require a teardown. A child's teardown is run by its parent. */
export async function canNeedTeardown(session: Session, id: string): Promise<boolean> {
  const run = await session.kernel.get(id);
  if (run.workflow !== FLOW || run.parent !== null || run.status === "completed") return false;
  // A run whose plan is damaged or missing must still be possible to cancel.
  const plan = await session.planOf(id).catch(() => undefined);
  return plan !== undefined && hasTeardown(plan) && !(await session.input(id)).teardown;
}

/** The idempotency key for the teardown of the latest cancel, so that each cancel gets exactly one teardown. */
async function keyOf(session: Session, id: string): Promise<string | undefined> {
  const canceled = (await canNeedTeardown(session, id)) ? await readCanceled(session.kernel, id) : undefined;
  return canceled?.wasActive ? `teardown ${id} ${canceled.count}` : undefined;
}

/** Whether the run is canceled and its teardown has not ended yet. */
export async function needsTeardown(session: Session, id: string): Promise<boolean> {
  const key = await keyOf(session, id);
  const [run] = key === undefined ? [] : await session.kernel.find(runIdFor(FLOW, key), 1);
  return key !== undefined && !(run && isStopped(run.status));
}

/** Stores the teardown unless it already exists, and returns its id. */
export async function storeTeardown(session: Session, id: string): Promise<string | undefined> {
  const idempotencyKey = await keyOf(session, id);
  if (idempotencyKey === undefined) return undefined;
  const { queue, scope, title } = await session.kernel.get(id);
  const { source: _source, past: _past, ...stored } = await session.input(id);
  const input: StoredInput = {
    ...stored,
    teardown: { of: id, error: { code: "CANCELED", message: "The run was canceled" } },
  };
  const teardown = runIdFor(FLOW, idempotencyKey);
  if ((await session.kernel.find(teardown, 1)).length > 0) return teardown;
  inheritEnvironment(session, id, teardown);
  const labels = { name: `${title} teardown`, folder: input.folder };
  // In the project's own scope the teardown would become the latest run, which `pawl resume` picks by default.
  return session.kernel.start({ name: FLOW }, input, { idempotencyKey, queue, labels, scope: `teardown ${scope}` });
}
