// Opens the workspace of a stored run, for the commands that read or change its files.
import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { PawlError } from "../../base/errors.ts";
import { secretsIn } from "../../plan/secrets.ts";
import type { FolderWorkspace } from "../../workspace/folder-workspace.ts";
import { CHECKPOINTS_FILE } from "../../workspace/store/file.ts";
import type { RunFiles } from "../../workspace/types.ts";
import { NO_PLAN, runsPlan, type Session } from "../session.ts";
import type { TurnOptions } from "./views.ts";
import { workspacesOf } from "./workspaces.ts";

const POLL_MS = 100;

export const NO_CHECKPOINTS_HINT =
  "A run has them if it works in a git repository, unless its workflow says `workspace: none` or Pawl 0.1.0 ran it.";

export function hasCheckpoints({ runsFolder }: Pick<Session, "runsFolder">): boolean {
  return existsSync(join(runsFolder, "..", CHECKPOINTS_FILE));
}

/** Describes the files of the root of the run's tree. */
export async function runFilesOf(session: Session, id: string): Promise<RunFiles> {
  const root = await session.kernel.root(id);
  // A plan under a TypeScript workflow counts as its own root.
  const { id: top } = runsPlan(root) ? root : await topPlanRun(session, id);
  const { plan: hash, folder, params, workspace } = await session.input(top);
  const plan = await session.plan(hash);
  const place = resolve(folder, plan.workingDirectory ?? ".");
  const input = top === root.id ? workspace : undefined;
  return { id: top, workflow: plan.name, params, folder: place, secrets: secretsIn(plan), input };
}

async function topPlanRun({ kernel }: Session, id: string): Promise<{ id: string }> {
  let run = await kernel.get(id);
  while (run.parent !== null) {
    const parent = await kernel.get(run.parent);
    if (!runsPlan(parent)) break;
    run = parent;
  }
  return run;
}

/** Returns undefined unless the run has taken a checkpoint on this machine. */
export async function workspaceOf(
  session: Session,
  id: string,
  options: TurnOptions = {},
): Promise<FolderWorkspace | undefined> {
  const root = await session.kernel.root(id);
  if (!hasCheckpoints(session) || !runsPlan(root) || (await session.input(root.id)).plan === NO_PLAN) return undefined;
  const run = await runFilesOf(session, root.id);
  // The command takes its turn with its own options, whatever the run was started with.
  const turn = { sharesFolder: options.shareFolder || undefined, startedBy: session.env.PAWL_RUN_ID };
  const workspace =
    run.input && (await (await workspacesOf(session)).tracked({ ...run, input: { ...run.input, ...turn } }));
  return workspace?.timeline.journal.marks.length ? workspace : undefined;
}

/** Waits for the command's turn in the run's folder, and does the work during it. */
export async function withTurn<Result>(
  workspace: FolderWorkspace,
  { onWait, signal = new AbortController().signal }: TurnOptions,
  work: () => Promise<Result>,
): Promise<Result> {
  try {
    for (let reported: string | undefined; ; await sleep(POLL_MS, undefined, { signal })) {
      const holder = await workspace.takeTurn({ signal, emit() {} });
      if (holder === undefined) return await work();
      if (!onWait) {
        throw new PawlError("RUN_HELD", `Run ${holder} is working in ${workspace.folder}`, {
          hint: `Let it stop, or stop it with \`pawl cancel ${holder}\`.`,
        });
      }
      if (holder !== reported) onWait(holder);
      reported = holder;
    }
  } finally {
    workspace.endCommand();
  }
}

/** Completes or rolls back any write that a kill interrupted, so that no folder is left half-written. */
export async function settleWrites(session: Session): Promise<void> {
  if (hasCheckpoints(session)) await (await workspacesOf(session)).recoverWrites();
}

/** Records the files that a run left and ends its turn, for a run that will not continue by itself. */
export async function abandonRun(session: Session, id: string): Promise<void> {
  await settleWrites(session);
  const workspace = await workspaceOf(session, id).catch(() => undefined);
  // Errors are ignored, because the next command that needs the files will hit them again.
  if (workspace) await withTurn(workspace, {}, () => workspace.abandon()).catch(() => {});
  await endTurns(session, id);
}

export async function endTurns(session: Session, id: string): Promise<void> {
  if (hasCheckpoints(session)) (await workspacesOf(session)).endTurns(id);
}
