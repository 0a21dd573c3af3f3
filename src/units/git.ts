// Snapshots of a folder, for judges and people, and the diffs between them. They lie in an object store of the run's own.
import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { PawlError } from "../base/errors.ts";
import { bytesOf } from "./disk.ts";
import type { RunFolders } from "./files.ts";
import { patch } from "./git/patch.ts";
import { locate, type Place } from "./git/run.ts";
import { storesOf, writeSnapshot } from "./git/snapshot.ts";
import { Fingerprints } from "./secrets/fingerprints.ts";
import { redact } from "./secrets/redactor.ts";

export { git } from "./git/run.ts";

interface Folder extends Place {
  /** What a snapshot must take no copy of. */
  secrets: string[];
}

/** Pawl's own files may lie inside the work tree. */
export function ignoreRuns({ root }: RunFolders): Promise<void> {
  return writeFile(join(root, ".gitignore"), "*\n", { flag: "wx" }).catch(() => {});
}

function storeOf(folders: RunFolders, runId: string): string {
  return join(folders.of(runId), "objects");
}

export async function snapshot(
  folders: RunFolders,
  runId: string,
  { secrets, ...user }: Folder,
): Promise<string | null> {
  const repository = await locate(user);
  if (!repository) return null;
  const store = storeOf(folders, runId);
  await mkdir(store, { recursive: true });
  await ignoreRuns(folders);
  return `${runId}/${await writeSnapshot(user, repository, store, secrets)}`;
}

/** The snapshot names the run that keeps its objects, which for a rerun is an earlier one. */
export async function diff(folders: RunFolders, from: string, folder: Folder): Promise<string> {
  const now = await snapshot(folders, from.split("/")[0] as string, folder);
  if (!now) throw new PawlError("GIT_FAILED", `${folder.cwd} is no longer in a git repository.`);
  return diffBetween(folders, from, now, folder);
}

/** From one snapshot to another, whatever the folder holds now, and redacted. */
export async function diffBetween(
  folders: RunFolders,
  from: string,
  to: string,
  { cwd, env, secrets }: Folder,
): Promise<string> {
  const [older, newer] = [from.split("/"), to.split("/")] as [[string, string], [string, string]];
  const stores = new Set([older, newer].flatMap(([runId]) => storesOf(storeOf(folders, runId))));
  const GIT_ALTERNATE_OBJECT_DIRECTORIES = [...stores].map((store) => JSON.stringify(store)).join(":");
  const text = await patch({ cwd, env: { ...env, GIT_ALTERNATE_OBJECT_DIRECTORIES } }, older[1], newer[1]);
  // What is staged or committed is in a snapshot as git has it, with any secret that the run has ever had.
  const former = await new Fingerprints(folders.of(newer[0]), secrets).findIn([bytesOf(text)]);
  return redact(text, [...secrets, ...former]);
}
