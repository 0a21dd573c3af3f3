// An item of a queued map with worktrees works in a copy of its worktree, on whichever machine takes it.
import { relative, resolve } from "node:path";
import type { Json } from "../../base/json.ts";
import type { Unit } from "../../plan/plan.ts";
import type { WorktreeTravel } from "../../workspace/types.ts";
import type { QueuedWorktree } from "../input.ts";
import type { Job, Lane } from "../job.ts";
import { formatName } from "../names.ts";
import { spanNameOf } from "../record/record.ts";
import { withFiles } from "../record/turn.ts";
import { environmentOf, requestFor } from "./request.ts";

/** Returns undefined during a replay, which has no files. */
function travelOf({ location: { workspace } }: Lane): WorktreeTravel | undefined {
  return workspace.travel && "receive" in workspace.travel ? (workspace.travel as WorktreeTravel) : undefined;
}

/** Puts the lane's files where any worker can fetch them. */
export async function sendWorktree({ scope }: Job, lane: Lane): Promise<QueuedWorktree | undefined> {
  const travel = travelOf(lane);
  if (!travel) return undefined;
  return {
    name: `${scope.unitPath}${formatName(lane.id)} queued`,
    checkpoint: await withFiles(scope, () => travel.send()),
    folder: relative(scope.tree.workspace.folder, lane.location.worktreeBase?.root as string).replace(/^\.\..*/, ""),
    copy: travel.copy,
  };
}

/** Copies the item's work into the lane's own worktree, where it is checked and from where it lands. */
export async function receiveWorktree(job: Job, lane: Lane, { name }: QueuedWorktree): Promise<void> {
  await withFiles(job.scope, async () => travelOf(lane)?.receive(name, spanNameOf(job, lane, lane.id)));
}

/** Runs the item in a worktree of the worker's own clone, and sends the changes back. */
export async function inSentWorktree(
  job: Job,
  unit: Unit,
  lane: Lane,
  sent: QueuedWorktree,
  work: (inside: Lane) => Promise<Json>,
): Promise<Json> {
  const { scope } = job;
  const { workspace } = lane.location;
  const folder = resolve(lane.location.folder, sent.folder);
  const worktreeBase = { root: folder, origin: sent.checkpoint };
  const outside = { ...lane, location: { workspace, folder, worktreeBase } };
  const name = formatName(lane.id);
  const env = environmentOf(job, unit, outside);
  const request = requestFor(job, outside, { name, attempt: 1, context: job.context(), env });
  const spec = { runId: scope.run.id, name, path: sent.name, origin: sent.checkpoint, folder, request, isQueued: true };
  const worktree = await withFiles(scope, () =>
    workspace.worktree({ ...spec, setup: unit.worktree?.setup, copy: sent.copy }),
  );
  const inside = { ...lane, location: { workspace: worktree, folder: worktree.folder, worktreeBase } };
  const result = await work(inside);
  await withFiles(scope, async () => travelOf(inside)?.handBack());
  return result;
}
