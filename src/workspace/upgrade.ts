// Pawl 0.1.0 kept snapshots and work as git objects. They become checkpoints when they are first needed.
import { existsSync, readFileSync } from "node:fs";
import { mkdtemp } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { PawlError } from "../base/errors.ts";
import { filesIn, lstatOf, pathOf, removeFolder, stampOf, writeJson } from "./disk.ts";
import { readEntry } from "./folder/files.ts";
import { bareGitContext, locate, type Repository } from "./git/repository.ts";
import { git, gitWord } from "./git/run.ts";
import { isHidden } from "./hidden.ts";
import type { WorkspaceServices } from "./services.ts";
import { EMPTY_CHECKPOINT } from "./store/store.ts";
import { EMPTY_TREE, type Entry } from "./store/trees.ts";
import type { RunFiles } from "./types.ts";
import { SecretCipher } from "./worktrees/cipher.ts";
import { type Origin, RECORD_FORMAT, type WorktreeRecord } from "./worktrees/record.ts";

type OldOrigin = Repository & Pick<Origin, "hidden" | "secrets"> & { commit: string; committed: string };

type OldRecord = Pick<
  WorktreeRecord,
  "runId" | "name" | "state" | "makings" | "inUse" | "collected" | "outcome" | "conflicts"
> & {
  origin: OldOrigin;
  work: string;
  privates?: string[];
  accepted?: WorktreeRecord["accepted"] & Pick<WorktreeRecord, "setup">;
  checks?: { count: number };
};

/** Checks out a git tree, decrypts the secrets in it, and stores the files as a checkpoint. */
async function importTree(
  services: WorkspaceServices,
  owner: string,
  run: string,
  repository: Repository,
  id: string,
  privates: string[] = [],
): Promise<string> {
  const { store, folders, env } = services;
  const runFolder = folders.of(run);
  const inner = join(runFolder, "objects", "inner");
  const stores = [join(runFolder, "objects"), ...(existsSync(inner) ? readFileSync(inner, "utf8").split("\0") : [])];
  const GIT_ALTERNATE_OBJECT_DIRECTORIES = stores
    .filter(existsSync)
    .map((each) => JSON.stringify(each))
    .join(":");
  const scratch = await mkdtemp(join(runFolder, "import-"));
  const own = { GIT_WORK_TREE: scratch, GIT_INDEX_FILE: `${scratch}.index`, GIT_ALTERNATE_OBJECT_DIRECTORIES };
  const home = bareGitContext(existsSync(repository.gitDir) ? repository.gitDir : repository.common, env);
  try {
    await git(
      { cwd: scratch, env: { ...home.env, ...own } },
      "read-tree",
      "--reset",
      "-u",
      "--no-recurse-submodules",
      id,
    );
    const cipher = new SecretCipher(runFolder);
    const files = (await filesIn(scratch)).map((sealed) => {
      cipher.decryptFile(pathOf(scratch, sealed));
      const name = cipher.decrypt(Buffer.from(sealed, "latin1")).toString("latin1");
      const stats = lstatOf(scratch, sealed) as NonNullable<ReturnType<typeof lstatOf>>;
      const entry = readEntry(pathOf(scratch, sealed), stats, store.objects);
      // Git stored only the executable bit, so a file on disk with the same bit supplies the rest of the mode.
      const now = lstatOf(repository.top, name);
      const mode =
        now?.isFile() && stats.isFile() && (now.mode & 0o100) === (stats.mode & 0o100) ? now.mode : entry.mode;
      return { name, to: { ...entry, mode: privates.includes(sealed) ? mode & ~0o077 : mode } satisfies Entry };
    });
    const [head, ref] = await Promise.all([
      gitWord(home, "rev-parse", "--quiet", "--verify", "HEAD^{commit}"),
      gitWord(home, "symbolic-ref", "--quiet", "HEAD"),
    ]);
    const branch = ref.replace("refs/heads/", "");
    return store.save(owner, { ...EMPTY_CHECKPOINT, head, branch, files: store.trees.apply(EMPTY_TREE, files) });
  } finally {
    await Promise.all([removeFolder(scratch), removeFolder(`${scratch}.index`)]);
  }
}

/** `name` has the form `<run id>/<tree or commit>`. */
export async function importSnapshot(
  services: WorkspaceServices,
  { id, folder }: RunFiles,
  name: string,
): Promise<string> {
  const [run = "", object = ""] = name.split("/");
  const repository = await locate({ cwd: folder, env: services.env });
  if (!repository) throw new PawlError("GIT_FAILED", `${folder} is no longer in a git repository.`);
  return importTree(services, id, run, repository, object);
}

/** Returns the checkpoints from before and after `setup`, for a worktree whose folder still exists. */
function preparedOf(
  { store }: WorkspaceServices,
  owner: string,
  top: string,
  gitDir: string,
  before: string,
): WorktreeRecord["prepared"] {
  const file = join(gitDir, "pawl-setup.json");
  const noted: { stamps: [string, string][]; visible: string[] } = existsSync(file)
    ? JSON.parse(readFileSync(file, "utf8"))
    : { stamps: [], visible: [] };
  const stamps = new Map(noted.stamps);
  // The times are left out, because an old stamp ends in nanoseconds and a new one in milliseconds.
  const isSetups = (name: string): boolean =>
    stamps.get(name)?.replace(/ \d+$/, "") === stampOf(top, name).replace(/ [\d.]+$/, "");
  const made = noted.visible.filter(isSetups).map((name) => {
    const stats = lstatOf(top, name);
    return { name, to: stats && readEntry(pathOf(top, name), stats, store.objects) };
  });
  const checkpoint = store.read(before);
  return { before, after: store.save(owner, { ...checkpoint, files: store.trees.apply(checkpoint.files, made) }) };
}

/** Rewrites a worktree's record in the current format. A landing that a kill interrupted will be merged again. */
export async function upgradeRecord(
  services: WorkspaceServices,
  file: string,
  rootId: string,
  path?: string,
): Promise<void> {
  const old: OldRecord = JSON.parse(readFileSync(file, "utf8"));
  const { runId, name, state, makings, inUse, collected, outcome, conflicts, accepted, privates } = old;
  const { commit, committed: _, ...repo } = old.origin;
  const top = join(dirname(file), basename(file, ".json"));
  const gitDir = join(repo.common, "worktrees", basename(top));
  const { store } = services;
  const isThere = existsSync(repo.common);
  const importCommit = async (id: string, modes?: string[]): Promise<string> =>
    isThere ? importTree(services, rootId, runId, repo, id, modes) : store.save(rootId, EMPTY_CHECKPOINT);
  const checkpoint = await importCommit(commit);
  const work = old.work === commit ? checkpoint : await importCommit(old.work, privates);
  const { setup, ...request } = accepted ?? {};
  writeJson(file, {
    ...{
      format: RECORD_FORMAT,
      runId,
      rootId,
      name,
      path: path ?? name,
      state,
      makings,
      inUse,
      collected,
      outcome,
      conflicts,
    },
    ...{ gitDir, setup, work, spools: [], head: store.read(checkpoint).head },
    origin: { ...repo, checkpoint, home: repo.common, hidden: repo.hidden.filter((each) => !isHidden([], each)) },
    commit: old.work === commit ? undefined : old.work,
    prepared: state === "gone" ? undefined : preparedOf(services, rootId, top, gitDir, work),
    accepted: accepted && (request as WorktreeRecord["accepted"]),
    checks: old.checks && { count: old.checks.count },
  } satisfies WorktreeRecord);
}
