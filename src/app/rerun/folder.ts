// A rerun copies results and not files, so it must know whether the files are still as the run left them.

import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, lstatSync, mkdirSync, readFileSync, readlinkSync } from "node:fs";
import { dirname, join, sep } from "node:path";
import { promisify } from "node:util";
import { messageOf } from "../../base/errors.ts";
import { replaceFile } from "../../base/files.ts";
import type { Session } from "../session.ts";

/** Larger files are compared by size and time, so that the end of a run does not wait for them to be read. */
const LARGEST_HASHED_BYTES = 4 * 1024 * 1024;

/** A commit, and a digest of each file that differs from it. */
interface FolderState {
  head: string | undefined;
  dirty: [path: string, digest: string][];
  /** The run's last event when this was taken. */
  seq: number;
}

function repositoryOf(folder: string): string | undefined {
  if (existsSync(join(folder, ".git"))) return folder;
  return dirname(folder) === folder ? undefined : repositoryOf(dirname(folder));
}

async function git({ env }: Session, cwd: string, ...args: string[]): Promise<string[]> {
  const { stdout } = await promisify(execFile)("git", ["--no-optional-locks", ...args], {
    cwd,
    env,
    maxBuffer: 2 ** 28,
  });
  return stdout.split("\0").filter(Boolean);
}

function digestOf(path: string): string {
  const stats = existsSync(dirname(path)) ? lstatSync(path, { throwIfNoEntry: false }) : undefined;
  if (!stats) return "absent";
  if (stats.isSymbolicLink()) return `link ${readlinkSync(path)}`;
  if (!stats.isFile()) return "folder";
  if (stats.size > LARGEST_HASHED_BYTES) return `${stats.size} ${stats.mtimeMs}`;
  return createHash("sha256").update(readFileSync(path)).digest("base64url");
}

/** The commit, and the paths that differ from it. Pawl's own state is left out, wherever it lies. */
async function status(session: Session, top: string): Promise<{ head: string | undefined; paths: string[] }> {
  const records = await git(
    session,
    top,
    "status",
    "--porcelain=v2",
    "--branch",
    "--no-ahead-behind",
    "--no-renames",
    "-uall",
    "-z",
  );
  const head = records.find((record) => /^# branch\.oid [0-9a-f]+$/.test(record))?.split(" ")[2];
  // A path follows a number of fields that depends on the kind of record.
  const fieldsBefore: Record<string, number> = { "1": 8, u: 10, "?": 1 };
  const paths = records
    .filter((record) => !record.startsWith("#"))
    .map((record) => record.split(" ").slice(fieldsBefore[record.charAt(0)]).join(" "));
  const isState = (path: string): boolean =>
    [session.runsFolder + sep, session.database].some((own) => join(top, path).startsWith(own));
  return { head, paths: paths.filter((path) => !isState(path)) };
}

function fileOf(session: Session, id: string): string {
  return join(session.runsFolder, id, "folder.json");
}

/** Notes how the git tree stands as a run stops. Failing to do so costs only a `--from` later, so it is no error. */
export async function recordFolder(session: Session, id: string, folder: string): Promise<void> {
  const top = repositoryOf(folder);
  if (top === undefined) return;
  try {
    const { head, paths } = await status(session, top);
    const { seq } = await session.kernel.get(id);
    const state: FolderState = { head, dirty: paths.map((path) => [path, digestOf(join(top, path))]), seq };
    const file = fileOf(session, id);
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    replaceFile(file, JSON.stringify(state), { mode: 0o600 });
  } catch {}
}

/** The absolute paths that have changed since the run stopped, or why that cannot be known. None outside git. */
export async function changesSince(
  session: Session,
  id: string,
  folder: string,
): Promise<string[] | { unknown: string }> {
  const top = repositoryOf(folder);
  if (top === undefined) return [];
  const file = fileOf(session, id);
  const killed = { unknown: "the run ended without noting how they stood" };
  if (!existsSync(file)) return killed;
  try {
    const state = JSON.parse(readFileSync(file, "utf8")) as FolderState;
    for await (const page of session.kernel.events(id, { after: state.seq })) {
      if (page.some(({ type }) => type.startsWith("step."))) return killed;
    }
    const before = new Map(state.dirty);
    const tracked = state.head ? ["diff", "--name-only", "--no-renames", "-z", state.head, "--"] : ["ls-files", "-z"];
    const now = [...(await git(session, top, ...tracked)), ...(await status(session, top)).paths];
    const changed = [...new Set([...now, ...before.keys()])].filter(
      (path) => before.get(path) !== digestOf(join(top, path)),
    );
    return changed.map((path) => join(top, path));
  } catch (error) {
    return { unknown: messageOf(error).trim() };
  }
}
