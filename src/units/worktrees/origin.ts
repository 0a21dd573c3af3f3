// The user's folder, and snapshots of it.
import { existsSync, readFileSync, renameSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { PawlError } from "../../base/errors.ts";
import type { Secrets } from "../../plan/secrets.ts";
import type { Machine } from "../command.ts";
import { stampOf, writeJson } from "../disk.ts";
import { GIT_PLACE } from "../environment.ts";
import type { RunFolders } from "../files.ts";
import { git, locate, type Place } from "../git/run.ts";
import { ignoreRuns } from "../git.ts";
import type { Vault } from "../secrets/vault.ts";
import { findHidden, isHidden } from "./hidden.ts";
import { withLock } from "./lock.ts";
import { Sealing } from "./sealing.ts";
import { commit, gitId, headOf, Index } from "./trees.ts";

/** The first with `merge-tree --write-tree`. */
const OLDEST_GIT = "2.38";
const AUTHOR = { NAME: "Pawl", EMAIL: "pawl@localhost" };

/** The checkout in which a run works. */
interface Home {
  top: string;
  /** From the top to the run's folder. */
  prefix: string;
  gitDir: string;
  /** The git folder that all worktrees of the repository share. */
  common: string;
}

/** A checkout as it stood when a step began. */
export interface Origin extends Home {
  commit: string;
  /** The user's last commit then, or the empty tree. */
  committed: string;
  hidden: string[];
  secrets: Secrets;
}

/** Secrets are read when they are needed, as a unit's are. */
export function sealingOf(
  vault: Vault,
  runFolder: string,
  origin: Pick<Origin, "committed" | "secrets">,
  env: Record<string, string> = {},
): Sealing {
  return new Sealing(runFolder, vault.open({ env, secrets: origin.secrets }).secrets, origin.committed);
}

export function gitEnvironment(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const author = Object.entries(AUTHOR).flatMap(([key, value]) =>
    ["AUTHOR", "COMMITTER"].map((role) => [`GIT_${role}_${key}`, value]),
  );
  return Object.fromEntries([...Object.entries(env).filter(([name]) => !GIT_PLACE.test(name)), ...author]);
}

/** Refuses a folder in which no worktree can be made. `who` needs one. */
export async function findHome(place: Place, who: string): Promise<Home> {
  if (!(await locate(place))) {
    throw new PawlError("NOT_A_REPOSITORY", `${who} needs a git worktree, and git does not track ${place.cwd}`, {
      hint: "Run it in a git repository (`git init` is enough), or remove `isolation: worktree`.",
    });
  }
  const version = /[\d.]+/.exec(await git(place, "version"))?.[0] ?? "";
  if (version.localeCompare(OLDEST_GIT, "en", { numeric: true }) < 0) {
    throw new PawlError("GIT_TOO_OLD", `${who} needs git ${OLDEST_GIT} or later, and this is ${version}`, {
      hint: "Install a newer git.",
    });
  }
  const questions = ["--show-toplevel", "--show-prefix", "--absolute-git-dir", "--git-common-dir"];
  const answers = await git(place, "rev-parse", "--path-format=absolute", ...questions);
  const [top = "", prefix = "", gitDir = "", common = ""] = answers.split("\n");
  return { top, prefix, gitDir, common: resolve(common) };
}

/** Held to write a landing's files, and to cut an origin, which would otherwise hold half of one. */
export function withFolderLock<T>({ gitDir }: Home, work: () => Promise<T>): Promise<T> {
  return withLock(join(gitDir, "pawl-folder.lock"), work);
}

async function snapshotIn(index: Index, hidden: string[], sealing: Sealing, since?: string): Promise<string> {
  await index.remove([...(await index.entries()).keys()].filter((name) => isHidden(hidden, name)));
  await index.addAll((name) => isHidden(hidden, name), sealing, since);
  return sealing.writeTree(index);
}

/** The last snapshot for a landing, with the file that holds its index and the stamp that the user's index had. */
let last: { file: string; stamp: string; tree: string } | undefined;

/**
 * The tree of the user's files as they stand now. It goes on from the last one, or each landing would read again all that
 * has landed before it. The caller holds the landing lock.
 */
export function snapshotOf(origin: Origin, env: NodeJS.ProcessEnv, scratch: string, sealing: Sealing): Promise<string> {
  const { top, gitDir, hidden, commit: id } = origin;
  const [file, stamp] = [join(scratch, `origin-${id}.index`), stampOf(gitDir, "index")];
  const since = last?.file === file && last.stamp === stamp && existsSync(file) ? last.tree : undefined;
  return Index.use({ cwd: top, env }, scratch, { file: since ? file : join(gitDir, "index") }, async (index) => {
    const tree = await snapshotIn(index, hidden, sealing, since);
    // The index would keep that name as it is.
    if (sealing.hasSealedName) return tree;
    renameSync(index.file, file);
    last = { file, stamp, tree };
    return tree;
  });
}

function fileOf(folders: RunFolders, runId: string, id: string): string {
  return join(folders.of(runId), `origin-${id}.json`);
}

/** Commits the folder as it stands, and gives a name that `readOrigin` and a judge's diff take. */
export async function cutOrigin(
  { folders, vault }: Machine,
  runId: string,
  place: Place,
  secrets: Secrets,
): Promise<string> {
  const home = await findHome(place, "The step");
  const scratch = folders.of(runId);
  await ignoreRuns(folders);
  const top = { ...place, cwd: home.top };
  return Index.use(top, scratch, { file: join(home.gitDir, "index") }, async (index) => {
    const [entries, { written }, head] = await Promise.all([index.entries(), index.differences(), headOf(top)]);
    const files = { tracked: [...entries.keys()], untracked: written };
    const hidden = findHidden({ top: home.top, ...files, secrets, state: dirname(folders.root) });
    const committed = head || (await gitId(top, "mktree"));
    const sealing = sealingOf(vault, scratch, { committed, secrets });
    sealing.note();
    const tree = await withFolderLock(home, () => snapshotIn(index, hidden, sealing));
    const id = await commit(top, tree, [head], "The folder as Pawl found it");
    await git(top, "update-ref", `refs/pawl/${runId}/origin/${id}`, id);
    writeJson(fileOf(folders, runId, id), { ...home, commit: id, committed, hidden, secrets } satisfies Origin);
    return `${runId}/${id}`;
  });
}

/** The run that cut the origin of this name. */
export function runOf(name: string): string {
  return name.slice(0, name.indexOf("/"));
}

export function readOrigin(folders: RunFolders, name: string): Origin {
  const [runId = "", id = ""] = name.split("/");
  const file = fileOf(folders, runId, id);
  if (existsSync(file)) return JSON.parse(readFileSync(file, "utf8"));
  throw new PawlError("WORKTREE_MISSING", `The step's worktrees are not in ${folders.of(runId)}`, {
    hint: "Resume the run on the machine where the step began, or use `pawl rerun`.",
  });
}
