// Joins workspaces that travel to the database, and reads them on a machine that did not do the work.
import { resolve } from "node:path";
import { PawlError } from "../../base/errors.ts";
import { sha256 } from "../../base/json.ts";
import type { Kernel } from "../../kernel/index.ts";
import type { Plan } from "../../plan/plan.ts";
import { secretsIn } from "../../plan/secrets.ts";
import { branchNameOf } from "../../workspace/branch/name.ts";
import { refuseIfCheckedOut, startOfBranch } from "../../workspace/branch/start.ts";
import { patch } from "../../workspace/compare/patch.ts";
import { bareGitContext } from "../../workspace/git/repository.ts";
import { commitOf, git, isAncestor } from "../../workspace/git/run.ts";
import type { LazyWorkspaces } from "../../workspace/index.ts";
import { isOfStep } from "../../workspace/outside.ts";
import { RunSecrets } from "../../workspace/secrets.ts";
import { compose } from "../../workspace/store/trees.ts";
import { holderHere } from "../../workspace/travel/arrival.ts";
import { packCommits } from "../../workspace/travel/commits.ts";
import { openTravelling, type SentSpan, transferFor } from "../../workspace/travel/run.ts";
import { NAMES, readSyncState, type SharedStore, type SyncState } from "../../workspace/travel/shared-store.ts";
import type { CheckpointTransfer } from "../../workspace/travel/transfer.ts";
import type { Comparison, RunFiles, RunWorkspace } from "../../workspace/types.ts";
import { secretValues } from "../credentials.ts";
import type { Session, StoredInput } from "../session.ts";
import type { WorkView } from "../worktrees/views.ts";
import { runFilesOf } from "./open.ts";
import { workspacesOf } from "./workspaces.ts";

function sharedStoreOf(kernel: Kernel, owner: string): SharedStore {
  const { marks } = kernel;
  return {
    get: (name) => marks.get({ owner, name }),
    list: () => marks.list(owner),
    set: (name, value, blobs) => marks.set({ owner, name }, value, blobs),
    swap: (name, from, to) => marks.swap({ owner, name }, from, to),
    blob: (hash) => kernel.blob(hash),
  };
}

export async function openForTravel(
  kernel: Kernel,
  workspaces: LazyWorkspaces,
  run: RunFiles,
  moves: boolean,
): Promise<RunWorkspace> {
  const { epoch } = await kernel.get(run.id);
  const children = async (): Promise<string[]> =>
    (await kernel.tree(run.id)).filter(({ id, queue }) => id !== run.id && queue === null).map(({ id }) => id);
  const { id: root } = await kernel.root(run.id);
  const shared = sharedStoreOf(kernel, root);
  return openTravelling(await workspaces.load(), run, {
    shared,
    root,
    epoch,
    moves,
    children,
    open: () => workspaces.open(run),
  });
}

/** Has a queued run start from the commit that it would start from here, wherever it works. Gives the blobs to store with it. */
export async function pinStart(session: Session, plan: Plan, { folder, workspace }: StoredInput): Promise<string[]> {
  const branch = workspace?.branch;
  if (!branch || workspace.rerun) return [];
  const workspaces = await workspacesOf(session);
  const { gitDir } = await workspaces.requireRepository(folder, "A run on a branch", "leave out the branch");
  const place = bareGitContext(gitDir, workspaces.services.env);
  const start = await startOfBranch(place, branch.name ?? "pawl/new", branch.startPoint);
  const secrets = new RunSecrets(session.runsFolder, secretValues(session.env, plan));
  const commits = JSON.stringify(await packCommits(place, start, secrets));
  Object.assign(branch, { startPoint: start, startCommits: sha256(commits) });
  return [commits];
}

async function syncStateOf({ kernel }: Session, root: string): Promise<SyncState | undefined> {
  return readSyncState(sharedStoreOf(kernel, root), NAMES.run + root);
}

/** Each machine that has worked on such a run knows only its own part of the way. */
export async function refuseIfMoved(session: Session, root: string): Promise<void> {
  const synced = await syncStateOf(session, root);
  if (!synced?.checkpoint || !(await isElsewhere(session, root, synced))) return;
  const where = synced.hasMoved ? "has moved between machines" : "worked on another machine";
  throw new PawlError("NO_CHECKPOINTS", `Run ${root} ${where}, so this one cannot put its files back`, {
    hint: `Get its branch with \`pawl fetch ${root}\`, and start a new run from there.`,
  });
}

async function isElsewhere(session: Session, root: string, synced: SyncState): Promise<boolean> {
  return synced.hasMoved || synced.holder !== holderHere((await session.units()).host, root);
}

/** Fetched commits go to the repository that the command was given in. */
async function transferHere(session: Session, root: string): ReturnType<typeof transferFor> {
  const run = { ...(await runFilesOf(session, root)), folder: resolve(session.cwd) };
  return transferFor(await workspacesOf(session), sharedStoreOf(session.kernel, root), run);
}

/** Nothing if this machine has all the checkpoints of the run itself. `path` names a step or a unit from the root down. */
export async function diffFromDatabase(session: Session, root: string, path: string): Promise<WorkView[] | undefined> {
  const synced = await syncStateOf(session, root);
  if (!synced?.checkpoint || !(await isElsewhere(session, root, synced))) return undefined;
  const [{ services }, { transfer }] = [await workspacesOf(session), await transferHere(session, root)];
  const secrets = new RunSecrets(
    services.folders.of(root),
    services.vault.open({ env: {}, secrets: secretsIn(await session.planOf(root)) }).secrets,
  );
  const view = async (unit: string, status: WorkView["status"], pairs: Comparison[]): Promise<WorkView> => {
    await fetchAll(transfer, pairs);
    const changes = compose(pairs.flatMap(({ from, to }) => services.store.changes(from, to)));
    return {
      run: root,
      unit,
      status,
      ref: null,
      worktree: null,
      diff: await patch(services.store, services.env, secrets, changes),
    };
  };
  const stored = await sharedStoreOf(session.kernel, root).list();
  const spans = [...stored].flatMap(([name, text]): SentSpan[] =>
    name.startsWith(NAMES.span) ? [JSON.parse(text)] : [],
  );
  const wanted = spans.filter((span) => path === "" || isOfStep(span, path)).sort((a, b) => a.at - b.at);
  const { origin, checkpoint }: Partial<SyncState> = JSON.parse(stored.get(NAMES.worktree + path) ?? "{}");
  if (origin && checkpoint)
    return [await view(path, wanted.length > 0 ? "landed" : "unaccepted", [{ from: origin, to: checkpoint }])];
  return [
    await view(
      path || ".",
      "in_place",
      wanted.map(({ before, after }) => ({ from: before, to: after })),
    ),
  ];
}

async function fetchAll(transfer: CheckpointTransfer, pairs: Comparison[]): Promise<void> {
  for (const { from, to } of pairs) for (const id of [from, to]) await transfer.fetch(id);
}

export interface Fetched {
  run: string;
  branch: string;
  commit: string;
}

/** Brings a run's branch to the repository that the command was given in. It only ever moves the branch forward. */
export async function fetchBranch(session: Session, id: string): Promise<Fetched> {
  const root = await session.kernel.root(id);
  const synced = await syncStateOf(session, root.id);
  if (!synced?.checkpoint) {
    throw new PawlError("NO_CHECKPOINTS", `The database holds no branch of run ${root.id}`, {
      hint: "It holds that of a queued run on a branch in PostgreSQL, once a step has ended. Any other is where the run worked.",
    });
  }
  const branch = branchNameOf(root.title, root.id, (await session.input(root.id)).workspace?.branch?.name);
  const { transfer, home } = await transferHere(session, root.id);
  await transfer.fetch(synced.checkpoint);
  const { head: commit } = (await workspacesOf(session)).services.store.read(synced.checkpoint);
  const ref = `refs/heads/${branch}`;
  const tip = await commitOf(home, ref);
  if (tip && (await isAncestor(home, commit, tip))) return { run: root.id, branch, commit };
  if (tip && !(await isAncestor(home, tip, commit))) {
    throw new PawlError("TREE_CHANGED", `Your branch ${branch} has commits that the run's does not`, {
      hint: `Nothing was changed. The run's last commit is here now, so you can merge it: git merge ${commit}`,
    });
  }
  await refuseIfCheckedOut(home, branch);
  await git(home, "update-ref", ref, commit, tip);
  return { run: root.id, branch, commit };
}
