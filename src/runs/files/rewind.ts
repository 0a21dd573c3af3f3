import { PawlError } from "../../base/errors.ts";
import { projectRoot } from "../../project/home.ts";
import { textOf } from "../../workspace/disk.ts";
import type { FolderWorkspace } from "../../workspace/folder-workspace.ts";
import { isOfStep } from "../../workspace/outside.ts";
import { runsByLatestRestore } from "../../workspace/store/journal.ts";
import type { OutsideChange } from "../../workspace/timeline.ts";
import { checkIdle } from "../idle.ts";
import type { Session } from "../session.ts";
import { hasCheckpoints, WHO_HAS_CHECKPOINTS, withTurn, workspaceOf } from "./open.ts";
import type { RewindOptions, Rewound } from "./views.ts";
import { workspacesOf } from "./workspaces.ts";

interface Target {
  checkpoint: string;
  /** The outside changes that came after it. */
  later: OutsideChange[];
}

/** The run of this project whose files were last put back. */
export async function lastRewound(session: Session): Promise<string> {
  const runs = hasCheckpoints(session)
    ? runsByLatestRestore((await workspacesOf(session)).services.store.database)
    : [];
  for (const id of runs) {
    const [run] = await session.kernel.find(id, 1);
    if (run?.scope === projectRoot(session.cwd)) return id;
  }
  throw new PawlError("NOTHING_TO_UNDO", "No rewind or rerun has put files back in this project");
}

function targetOfStep({ timeline, start }: FolderWorkspace, id: string, step: string | undefined): Target {
  if (step === undefined) return { checkpoint: start, later: timeline.outsideChanges };
  const spans = [...timeline.journal.spans.values()];
  const span = spans.findLast((each) => isOfStep(each, step) && each.after !== undefined);
  if (span) return { checkpoint: span.after as string, later: timeline.outsideChanges.slice(span.merged[1]) };
  const known = [...new Set(spans.flatMap(({ steps, after }) => (after ? steps : [])))];
  throw new PawlError("STEP_NOT_FOUND", `Run ${id} has no checkpoint after a step "${step}"`, {
    hint: known.length > 0 ? `It has one after each of: ${known.join(", ")}.` : undefined,
  });
}

function targetOfUndo({ timeline }: FolderWorkspace, id: string): Target {
  const { marks } = timeline.journal;
  const standing: number[] = [];
  for (const [index, { cause }] of marks.entries()) {
    const isFirstRestore = cause === "restore" && marks.findIndex((mark) => mark.cause === "restore") === index;
    if (cause === "rewind" || isFirstRestore) standing.push(index);
    if (cause === "undo") standing.pop();
  }
  const index = standing.at(-1);
  if (index === undefined)
    throw new PawlError("NOTHING_TO_UNDO", `No rewind or rerun has put back the files of run ${id}`);
  return { checkpoint: marks[index]?.before as string, later: timeline.outsideChangesAfter(index) };
}

/** Puts the folder back as it was after a step, or before the run. Outside changes stay. */
export async function rewind(session: Session, given: string, options: RewindOptions): Promise<Rewound> {
  const root = await session.kernel.root(given);
  const { id } = root;
  await checkIdle(session, root);
  if (session.isShared) await (await import("./travel.ts")).refuseIfMoved(session, id);
  const workspace = await workspaceOf(session, id);
  if (!workspace) {
    throw new PawlError("NO_CHECKPOINTS", `Run ${id} has no checkpoints on this machine`, {
      hint: WHO_HAS_CHECKPOINTS,
    });
  }
  return withTurn(workspace, options, async () => {
    const { timeline, store } = workspace;
    const now = await workspace.rescan();
    const onOtherBranch = workspace.branchError(now, "Switch back, and rewind there.");
    if (onOtherBranch) throw onOtherBranch;
    workspace.acceptOutside(now);
    const { checkpoint, later } = options.undo
      ? targetOfUndo(workspace, id)
      : targetOfStep(workspace, id, options.step);
    const kept = options.undo ? later : later.filter(({ isLanded }) => !isLanded);
    const target = await timeline.withChanges(checkpoint, kept, "Take that change back, or move the file away.");
    const changes = timeline.changes(now, target);
    await workspace.rewind(target, options.undo ? "undo" : "rewind");
    const [head, wanted] = [store.read(now).head, store.read(target).head];
    const shown = async (names: { name: string }[]): Promise<string[]> =>
      (await workspace.secrets.hideNames(names.map(({ name }) => name))).map(textOf);
    return {
      run: id,
      files: await shown(changes),
      ignored: await shown(store.ignoredChanges(checkpoint, now)),
      keepsCommits: timeline.originalOf(head) !== timeline.originalOf(wanted) || undefined,
    };
  });
}
