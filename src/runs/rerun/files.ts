// What a rerun does with the files: which it puts back, and when it must refuse.
import { PawlError } from "../../base/errors.ts";
import type { PastInput } from "../../flow/input.ts";
import { textOf } from "../../workspace/disk.ts";
import { type FolderWorkspace, treeChanged } from "../../workspace/folder-workspace.ts";
import { findChangedIgnored } from "../../workspace/outside.ts";
import { Journal } from "../../workspace/store/journal.ts";
import type { Store } from "../../workspace/store/store.ts";
import { type Change, compose } from "../../workspace/store/trees.ts";
import type { OutsideChange, Timeline } from "../../workspace/timeline.ts";
import type { RerunFiles, RunWorkspace } from "../../workspace/types.ts";
import type { Restored } from "../files/views.ts";
import type { Session } from "../session.ts";

export interface FilesRequest {
  /** The old run's, while the command has its turn. */
  workspace: FolderWorkspace;
  past: PastInput;
  /** The ids of today's steps. */
  steps: string[];
  /** Today's sources, which may be more than the old run's. */
  exempt: string[];
  keepFiles?: boolean;
  /** The rerun gets a new checkout, so the old folder is left alone. */
  isFork?: boolean;
  /** Walks today's workflow in this workspace. */
  preview(past: PastInput, workspace: RunWorkspace): Promise<void>;
}

export interface PlannedFiles {
  past: PastInput;
  files: RerunFiles;
  restored: Restored;
}

export function fromHint(id: string, steps: string[]): string {
  return `Name the first step that must run again: pawl rerun ${id} --from <step>. The steps are: ${steps.join(", ")}.`;
}

/** The journals of the runs whose work may be reused, oldest first. */
async function journalsOf(session: Session, store: Store, id: string): Promise<Journal[]> {
  const { past } = await session.input(id);
  const isLast = past?.generation === undefined || past.startsLine;
  const earlier = isLast ? [] : await journalsOf(session, store, past.run).catch(() => []);
  return [...earlier, new Journal(store.database, id)];
}

export async function planFiles(session: Session, request: FilesRequest): Promise<PlannedFiles> {
  const { workspace, steps, keepFiles, isFork } = request;
  const { timeline, store, secrets } = workspace;
  const { run: id, from } = request.past;
  const now = await workspace.rescan();
  const isExempt = workspace.exemptWith(request.exempt);
  const changesOf = (a: string, b: string): Change[] => store.changes(a, b).filter(({ name }) => !isExempt(name));
  // A fork takes nothing from the user's folder, unless `--from` says that a change there matters.
  const takesFolder = !isFork || from !== undefined;
  const latest = takesFolder && timeline.differs(timeline.onDisk, now) ? [{ from: timeline.onDisk, to: now }] : [];
  const fresh: OutsideChange[] = [...timeline.ownOutsideChanges, ...latest];
  const changed = takesFolder ? compose(fresh.flatMap((each) => changesOf(each.from, each.to))) : [];
  if (changed.length > 0 && from === undefined && !keepFiles) {
    const names = await secrets.listNames(changed.map(({ name }) => name));
    throw treeChanged(
      `Files have had changes that no step of run ${id} made, so its results may not hold: ${names}`,
      fromHint(id, steps),
    );
  }
  const merged = (each: OutsideChange): OutsideChange => ({ ...each, isMerged: true });
  const inherited = timeline.outsideChanges.slice(
    0,
    timeline.outsideChanges.length - timeline.ownOutsideChanges.length,
  );
  const changes = [...inherited.map(merged), ...(changed.length > 0 && !keepFiles ? fresh : fresh.map(merged))];
  const files = { run: id, start: workspace.start, disk: now, changes, aliases: workspace.aliasesWith(now) };
  const past: PastInput = {
    ...request.past,
    ...(changed.length > 0 && !keepFiles && { isOnlyAbove: true, startsLine: true }),
  };
  const preview = workspace.preview(files, isExempt);
  await request.preview(past, preview.workspace);
  const target = await preview.target();
  if (keepFiles) {
    const vouched = [...changes, { from: target, to: now, isVouched: true as const }];
    return {
      past: { ...past, startsLine: true },
      files: { ...files, changes: vouched, target: now },
      restored: { files: [], ignored: [] },
    };
  }
  const { reused } = preview.workspace.timeline as Timeline;
  const disturbed = findChangedIgnored(store, reused, await journalsOf(session, store, id), now, steps);
  if (disturbed && from === undefined && !isFork) {
    const { step, names } = disturbed;
    const message = `What step ${step} wrote has changed since, and git ignores it, so it cannot be put back: ${await secrets.listNames(names)}`;
    throw new PawlError("TREE_CHANGED", message, {
      hint: `Have that step run again: pawl rerun ${id} --from ${step.split("/")[0]}`,
    });
  }
  const fault = !isFork && workspace.headError(store.read(now), store.read(target), files.aliases);
  if (fault) throw fault;
  const shown = async (some: { name: string }[]): Promise<string[]> =>
    (await secrets.hideNames(some.map(({ name }) => name))).map(textOf);
  const lost = isFork
    ? reused.flatMap(({ before, after = before }) => store.ignoredChanges(before, after))
    : store.ignoredChanges(target, now).filter(({ name }) => !isExempt(name));
  return {
    past: disturbed ? { ...past, startsLine: true } : past,
    files: { ...files, target },
    restored: { files: isFork ? [] : await shown(changesOf(now, target)), ignored: [...new Set(await shown(lost))] },
  };
}
