// A resume goes on in the folder as it is. These are the cases in which that would report a false success.
import { except } from "../../base/errors.ts";
import { listSome } from "../../workspace/disk.ts";
import { type FolderWorkspace, treeChanged } from "../../workspace/folder-workspace.ts";
import { findUndoneByHandlers } from "../../workspace/outside.ts";
import type { Session } from "../session.ts";
import { withTurn, workspaceOf } from "./open.ts";

function refuseIfUndone(workspace: FolderWorkspace, id: string, now: string): void {
  const { timeline } = workspace;
  const undone = findUndoneByHandlers(workspace.store, timeline.journal, now);
  if (!undone) return;
  const { step, handler, names, isIgnored } = undone;
  const needsFrom = isIgnored || timeline.ownOutsideChanges.length > 0 || timeline.differs(timeline.onDisk, now);
  throw treeChanged(
    `Step ${handler} has removed or changed what step ${step} made: ${listSome(names)}`,
    `Make it again with: pawl rerun ${id}${needsFrom ? ` --from ${step.split("/")[0]}` : ""}\nOr go on without it: pawl resume ${id} --keep-files`,
  );
}

/** For a run that has completed. Its folder may be gone, which is no reason to withhold its output. */
export async function refuseIfRewound(session: Session, id: string): Promise<void> {
  const fault = (await workspaceOf(session, id).catch(() => undefined))?.rewoundError;
  if (fault) throw fault;
}

/** Refuses a folder in which the run cannot go on, and gives what the user should know of it. */
export async function checkFolder(session: Session, id: string, { keepFiles = false } = {}): Promise<string[]> {
  const workspace = await workspaceOf(session, id);
  if (!workspace) return [];
  const { timeline } = workspace;
  if (workspace.rewoundError) throw workspace.rewoundError;
  async function check(): Promise<string[]> {
    const folder = workspace as FolderWorkspace;
    const now = await folder.rescan();
    const onOtherBranch = folder.branchError(now);
    if (!keepFiles && onOtherBranch) throw onOtherBranch;
    if (!keepFiles) refuseIfUndone(folder, id, now);
    const names = timeline.changes(timeline.onDisk, now).map(({ name }) => name);
    folder.acceptOutside(now);
    if (keepFiles) timeline.update({ pending: undefined, vouchedSpans: timeline.journal.spans.size });
    return names.length > 0 ? [`Changed since the run stopped: ${await folder.secrets.listNames(names, 20)}`] : [];
  }
  const notices = await withTurn(workspace, {}, check).catch(except("RUN_HELD"));
  if (notices) return notices;
  // Another run is working there. This one looks at the folder when its turn comes.
  if (!keepFiles) refuseIfUndone(workspace, id, timeline.onDisk);
  return [];
}
