import { pathOf } from "../../units/disk.ts";
import { patch } from "../../units/git/patch.ts";
import { diff as diffSince } from "../../units/git.ts";
import { readWork } from "../../units/worktrees/work.ts";
import type { Worktree } from "../../units/worktrees/worktree.ts";
import type { Session } from "../session.ts";
import { findWorktrees, isKept, unitView } from "./find.ts";
import type { WorkView } from "./views.ts";

/** No commit holds what was done in a repository inside, so that is read from the worktree, as for a judge. */
async function patchOf(worktree: Worktree, isLive: boolean): Promise<string> {
  const { record, repository, tools, folder, sealing } = worktree;
  const isRead = isLive || (worktree.hasNestedWork && worktree.isIntact);
  const { tree = record.work, nested = [], loose = [] } = isRead ? await readWork(worktree) : {};
  if (nested.length === 0) return patch(repository, record.origin.commit, tree);
  const inner = loose.filter((name) => nested.some((each) => name.startsWith(`${each}/`)));
  for (const name of inner) await sealing.learnFrom(pathOf(folder, name));
  const place = { cwd: folder, env: tools.env, secrets: sealing.secrets };
  return diffSince(tools.folders, `${record.runId}/${record.origin.commit}`, place);
}

/** What each unit has changed so far. */
export async function diff(session: Session, id: string, unit: string | undefined): Promise<WorkView[]> {
  const views: WorkView[] = [];
  for (const found of await findWorktrees(session, id, unit)) {
    const { worktree } = found;
    const isLive = worktree.record.inUse === true && worktree.isIntact;
    views.push({
      ...unitView(found),
      ref: worktree.hasWork && !isLive ? `${worktree.refs}/work` : null,
      worktree: isKept(found) ? worktree.folder : null,
      diff: worktree.sealing.hide(await patchOf(worktree, isLive)),
    });
  }
  return views;
}
