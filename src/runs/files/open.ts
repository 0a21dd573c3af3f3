// The files of a stored run, for the commands that look at them or change them.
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

export const WHO_HAS_CHECKPOINTS =
  "A run has them if it works in a git repository, unless its workflow says `workspace: none` or Pawl 0.1.0 ran it.";

export function hasCheckpoints({ runsFolder }: Pick<Session, "runsFolder">): boolean {
  return existsSync(join(runsFolder, "..", CHECKPOINTS_FILE));
}

/** For the top of the run's tree. */
export async function runFilesOf(session: Session, id: string): Promise<RunFiles> {
  const root = await session.kernel.root(id);
  // A plan under a workflow in code is its own top.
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

/** Nothing unless the run has taken a checkpoint on this machine. */
export async function workspaceOf(
  session: Session,
  id: string,
  options: TurnOptions = {},
): Promise<FolderWorkspace | undefined> {
  const root = await session.kernel.root(id);
  if (!hasCheckpoints(session) || !runsPlan(root) || (await session.input(root.id)).plan === NO_PLAN) return undefined;
  const run = await runFilesOf(session, root.id);
  // The turn is the command's own, whatever the run's was.
  const turn = { sharesFolder: options.shareFolder || undefined, startedBy: session.env.PAWL_RUN_ID };
  const workspace =
    run.input && (await (await workspacesOf(session)).tracked({ ...run, input: { ...run.input, ...turn } }));
  return workspace?.timeline.journal.marks.length ? workspace : undefined;
}

/** Does the work while it is the command's turn in the run's folder. */
export async function withTurn<Result>(
  workspace: FolderWorkspace,
  { onWait, signal = new AbortController().signal }: TurnOptions,
  work: () => Promise<Result>,
): Promise<Result> {
  try {
    for (let told: string | undefined; ; await sleep(POLL_MS, undefined, { signal })) {
      const holder = await workspace.takeTurn({ signal, emit() {} });
      if (holder === undefined) return await work();
      if (!onWait) {
        throw new PawlError("RUN_HELD", `Run ${holder} is working in ${workspace.folder}`, {
          hint: `Let it stop, or stop it with \`pawl cancel ${holder}\`.`,
        });
      }
      if (holder !== told) onWait(holder);
      told = holder;
    }
  } finally {
    workspace.endCommand();
  }
}

/** Leaves no folder half-written by a write that a kill cut short. */
export async function settleWrites(session: Session): Promise<void> {
  if (hasCheckpoints(session)) await (await workspacesOf(session)).recoverWrites();
}

/** For a run that will not go on by itself: records the files that it left, and ends its turn. */
export async function abandonRun(session: Session, id: string): Promise<void> {
  await settleWrites(session);
  const workspace = await workspaceOf(session, id).catch(() => undefined);
  // Whatever fails here is found again by the next command that needs the files.
  if (workspace) await withTurn(workspace, {}, () => workspace.abandon()).catch(() => {});
  await endTurns(session, id);
}

export async function endTurns(session: Session, id: string): Promise<void> {
  if (hasCheckpoints(session)) (await workspacesOf(session)).endTurns(id);
}
