// The run that does the `if: always` steps and the cleanups of a canceled one.
import { FLOW } from "../flow/input.ts";
import { readCanceled } from "../flow/record/canceled.ts";
import { isStopped, runIdFor } from "../kernel/index.ts";
import { hasTeardown } from "../plan/teardown.ts";
import { inheritEnvironment } from "./files/environment.ts";
import type { Session, StoredInput } from "./session.ts";

/** Whether a cancel of this run may leave something to do. A child's teardown is its parent's work. */
export async function canNeedTeardown(session: Session, id: string): Promise<boolean> {
  const run = await session.kernel.get(id);
  if (run.workflow !== FLOW || run.parent !== null || run.status === "completed") return false;
  // A run whose plan is damaged or missing must still be possible to cancel.
  const plan = await session.planOf(id).catch(() => undefined);
  return plan !== undefined && hasTeardown(plan) && !(await session.input(id)).teardown;
}

/** The key of the teardown that the run's latest cancel calls for. Each cancel has one, whoever starts it and however often. */
async function keyOf(session: Session, id: string): Promise<string | undefined> {
  const canceled = (await canNeedTeardown(session, id)) ? await readCanceled(session.kernel, id) : undefined;
  return canceled?.wasActive ? `teardown ${id} ${canceled.count}` : undefined;
}

/** Whether the run is canceled, and its teardown has yet to come to an end. */
export async function needsTeardown(session: Session, id: string): Promise<boolean> {
  const key = await keyOf(session, id);
  const [run] = key === undefined ? [] : await session.kernel.find(runIdFor(FLOW, key), 1);
  return key !== undefined && !(run && isStopped(run.status));
}

/** Stores the teardown, unless it is there already, and gives its id. */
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
  // In the project's own scope it would be the latest run, which `pawl resume` takes when none is named.
  return session.kernel.start({ name: FLOW }, input, { idempotencyKey, queue, labels, scope: `teardown ${scope}` });
}
