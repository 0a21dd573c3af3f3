// A rerun copies results and not files, so it must know whether the files are still as the run left them.

import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, readlinkSync } from "node:fs";
import { dirname, join, sep } from "node:path";
import { messageOf } from "../../base/errors.ts";
import { replaceFile } from "../../base/files.ts";
import { secretsIn } from "../../plan/secrets.ts";
import { filesIn, pathOf, stampOf, statOf, textOf } from "../../units/disk.ts";
import { asBytes } from "../../units/secrets/copies.ts";
import { redact } from "../../units/secrets/redactor.ts";
import type { Session } from "../session.ts";
import { secretsOf } from "../sources/credentials.ts";

/** Larger files are compared by size and time, so that the end of a run does not wait for them to be read. */
const LARGEST_HASHED_BYTES = 4 * 1024 * 1024;

/** A commit, and a digest of each file that differs from it. */
interface FolderState {
  head: string | undefined;
  dirty: [name: string, digest: string][];
}

/** `seq` is the run's last event when it was taken. `env` has a digest of each env file, since git often ignores those. */
type Noted = FolderState & { seq: number; env: [path: string, digest: string][] };

function repositoryOf(folder: string): string | undefined {
  if (existsSync(join(folder, ".git"))) return folder;
  return dirname(folder) === folder ? undefined : repositoryOf(dirname(folder));
}

async function ask({ env }: Session, cwd: string, args: string[]): Promise<string[]> {
  return (await import("../../units/git/run.ts")).gitFields({ cwd, env }, args);
}

function sha256(content: string | Buffer): string {
  return createHash("sha256").update(content).digest("base64url");
}

/** Git is not run in it, since its settings may be a unit's and can name programs to run. */
async function digestOfRepository(top: string, folder: string): Promise<string> {
  const files = await filesIn(top, folder.replace(/\/$/, ""));
  return sha256(files.flatMap((name) => (/\/\.git(\/|$)/.test(name) ? [] : [name, stampOf(top, name)])).join("\0"));
}

async function digestOf(top: string, name: string): Promise<string> {
  const [path, stats] = [pathOf(top, name), statOf(top, name)];
  if (!stats) return "absent";
  if (stats.isSymbolicLink()) return `link ${sha256(readlinkSync(path, "buffer"))}`;
  // Git says of a submodule only that it differs.
  if (statOf(top, `${name}/.git`)) return digestOfRepository(top, name);
  if (!stats.isFile()) return "folder";
  if (stats.size > LARGEST_HASHED_BYTES) return `${stats.mode} ${stats.size} ${stats.mtimeNs}`;
  return `${stats.mode} ${sha256(readFileSync(path))}`;
}

/** Pawl's own state is left out, wherever it lies. */
async function stateOf(session: Session, top: string): Promise<FolderState> {
  const options = ["--porcelain=v2", "--branch", "--no-ahead-behind", "--no-renames", "--ignore-submodules=none"];
  const records = await ask(session, top, ["status", ...options, "-uall", "-z"]);
  const head = records.find((record) => /^# branch\.oid [0-9a-f]+$/.test(record))?.split(" ")[2];
  // A name follows a number of fields that depends on the kind of record.
  const fieldsBefore: Record<string, number> = { "1": 8, u: 10, "?": 1 };
  const isState = (name: string): boolean =>
    [session.runsFolder + sep, session.database].some((own) => join(top, textOf(name)).startsWith(own));
  const dirty: FolderState["dirty"] = [];
  for (const record of records.filter((each) => !each.startsWith("#"))) {
    const name = record.split(" ").slice(fieldsBefore[record.charAt(0)]).join(" ");
    if (!isState(name)) dirty.push([name, await digestOf(top, name)]);
  }
  return { head, dirty };
}

async function envFilesOf(session: Session, id: string): Promise<Noted["env"]> {
  const { sources } = secretsIn(await session.plan((await session.input(id)).plan));
  const paths = new Set(sources.flatMap(({ from }) => (typeof from === "string" && existsSync(from) ? [from] : [])));
  return Array.from(paths, (path) => [path, sha256(readFileSync(path))]);
}

/** How a file's name is stored, as it may hold a secret. */
async function storedNames(session: Session, id: string): Promise<(name: string) => string> {
  const secrets = asBytes(await secretsOf(session, id));
  return (name) => redact(name, secrets);
}

function fileOf(session: Session, id: string): string {
  return join(session.runsFolder, id, "folder.json");
}

/** Notes how the git tree stands as a run stops. Failing to do so costs only a `--from` later, so it is no error. */
export async function recordFolder(session: Session, id: string, folder: string): Promise<void> {
  const top = repositoryOf(folder);
  if (top === undefined) return;
  try {
    const [state, { seq }] = await Promise.all([stateOf(session, top), session.kernel.get(id)]);
    const [file, stored] = [fileOf(session, id), await storedNames(session, id)];
    const dirty = state.dirty.map(([name, digest]): [string, string] => [stored(name), digest]);
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    replaceFile(file, JSON.stringify({ ...state, dirty, seq, env: await envFilesOf(session, id) } satisfies Noted), {
      mode: 0o600,
    });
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
    const state = JSON.parse(readFileSync(file, "utf8")) as Noted;
    for await (const page of session.kernel.events(id, { after: state.seq })) {
      if (page.some(({ type }) => type.startsWith("step."))) return killed;
    }
    const before = new Map(state.dirty);
    const tracked = state.head ? ["diff", "--name-only", "--no-renames", "-z", state.head, "--"] : ["ls-files", "-z"];
    const [differing, { dirty }] = await Promise.all([ask(session, top, tracked), stateOf(session, top)]);
    const now = new Map(dirty);
    const [names, stored] = [new Set([...differing, ...now.keys()]), await storedNames(session, id)];
    const present = new Set([...names].map(stored));
    const changed: string[] = [];
    for (const name of [...names, ...[...before.keys()].filter((each) => !present.has(each))]) {
      const digest = now.get(name) ?? (await digestOf(top, name));
      if (digest !== before.get(stored(name))) changed.push(join(top, textOf(stored(name))));
    }
    const env = new Map(await envFilesOf(session, id));
    return [
      ...new Set([...changed, ...state.env.flatMap(([path, digest]) => (env.get(path) === digest ? [] : [path]))]),
    ];
  } catch (error) {
    return { unknown: messageOf(error).trim() };
  }
}
