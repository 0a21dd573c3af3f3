// Every fetched source becomes a tar archive, so that all of them pass the same safety checks in unpack.ts.

import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { createReadStream, mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { basename, isAbsolute, join } from "node:path";
import { messageOf, PawlError } from "../../base/errors.ts";
import { statOf } from "../../base/files.ts";
import { readAtMost } from "../../base/streams.ts";
import { orUndefined } from "../disk.ts";
import { download } from "../download.ts";
import { FETCH_TIMEOUT_MS, MAX_BUNDLE_BYTES, tooLarge } from "./limits.ts";
import type { BundleSource } from "./source.ts";

export interface Fetched {
  archive: Buffer;
  pin: string;
  version?: string;
}

export interface FetchContext {
  /** Where npm finds the project's settings. */
  cwd: string;
  env: NodeJS.ProcessEnv;
  /** An empty folder. */
  scratch: string;
}

const MEASURE_EVERY_MS = 250;
const GIT_SETTINGS = [
  "core.hooksPath=/dev/null",
  "core.fsmonitor=false",
  "fetch.unpackLimit=1",
  "maintenance.auto=false",
];
/** These override a repository's own attributes, which could otherwise run a filter program or hide a file. */
const GIT_ATTRIBUTES = "* -filter -text -ident -export-subst -export-ignore !working-tree-encoding\n";
/** Git sets these inside a hook, where they would send the fetch into the user's repository. */
const GIT_LOCATION_VARIABLES =
  /^GIT_(DIR|WORK_TREE|COMMON_DIR|INDEX_FILE|NAMESPACE|\w*OBJECT_DIRECTOR\w+|QUARANTINE_PATH)$/;

function failed(what: string, cause?: unknown): PawlError {
  return new PawlError("FETCH_FAILED", what, { hint: "Check the source, and that you can reach it.", cause });
}

function bytesIn(folder: string): number {
  const names = orUndefined(() => readdirSync(folder, { recursive: true, encoding: "utf8" })) ?? [];
  return names.reduce((sum, name) => sum + (statOf(join(folder, name))?.size ?? 0), 0);
}

/** Neither git nor npm can be told how much to download, so the folder that they fill is measured. */
function execute(program: string, args: string[], { cwd, env, scratch }: FetchContext): Promise<Buffer> {
  const overflow = new AbortController();
  const meter = setInterval(() => bytesIn(scratch) > MAX_BUNDLE_BYTES && overflow.abort(), MEASURE_EVERY_MS);
  const limits = { maxBuffer: MAX_BUNDLE_BYTES, timeout: FETCH_TIMEOUT_MS, signal: overflow.signal };
  return new Promise((done, fail) => {
    execFile(program, args, { cwd, env, encoding: "buffer", ...limits }, (error, stdout, stderr) => {
      clearInterval(meter);
      if (!error) done(stdout);
      else if (overflow.signal.aborted || error.code === "ERR_CHILD_PROCESS_STDIO_MAXBUFFER") fail(tooLarge());
      else if (error.code === "ENOENT") fail(failed(`This source needs ${program}, which is not on PATH`));
      else
        fail(failed(`${program} failed: ${error.killed ? "it took too long" : String(stderr).trim().slice(0, 1000)}`));
    });
  });
}

export async function fetchGit(url: string, revision: string, context: FetchContext): Promise<Fetched> {
  const repository = join(context.scratch, "git");
  const kept = Object.entries(context.env).filter(([name]) => !GIT_LOCATION_VARIABLES.test(name));
  const env = { ...Object.fromEntries(kept), GIT_DIR: repository, GIT_ALLOW_PROTOCOL: "https:http:ssh:git:file" };
  const git = (...args: string[]): Promise<Buffer> =>
    execute("git", [...GIT_SETTINGS.flatMap((each) => ["-c", each]), ...args], { ...context, env });
  const fetch = (...args: string[]): Promise<Buffer> => git("fetch", "--quiet", "--no-recurse-submodules", ...args);

  await git("init", "--quiet", "--bare", "--template=");
  mkdirSync(join(repository, "info"));
  writeFileSync(join(repository, "info", "attributes"), GIT_ATTRIBUTES);
  let wanted = "FETCH_HEAD";
  await fetch("--depth=1", "--no-tags", "--", url, revision).catch(async (error: PawlError) => {
    // An abbreviated commit can only be found in the whole history, and some servers refuse to fetch any commit by its
    // id.
    if (error.code !== "FETCH_FAILED" || !/^[0-9a-f]{7,}$/.test(revision)) throw error;
    await fetch("--tags", "--", url, "+refs/heads/*:refs/heads/*");
    wanted = revision;
  });
  const commit = await git("rev-parse", "--verify", `${wanted}^{commit}`).catch((cause) => {
    throw failed(`${url} has no commit ${revision}`, cause);
  });
  const pin = String(commit).trim();
  return { archive: await git("archive", "--format=tar", "--prefix=package/", pin), pin };
}

async function pinned(stream: AsyncIterable<Uint8Array>): Promise<Fetched> {
  const archive = await readAtMost(stream, MAX_BUNDLE_BYTES, tooLarge);
  return { archive, pin: `sha512-${createHash("sha512").update(archive).digest("base64")}` };
}

/** The user's own npm knows their registries, tokens and proxies. It only downloads: nothing is installed. */
export async function fetchNpm(name: string, range: string, context: FetchContext): Promise<Fetched> {
  const { scratch } = context;
  const folders = [`--cache=${join(scratch, "cache")}`, `--pack-destination=${scratch}`];
  const options = ["--json", "--ignore-scripts", "--no-update-notifier", "--no-dry-run", "--logs-max=0", ...folders];
  const told = await execute("npm", ["pack", ...options, "--", `${name}@${range}`], context);
  const [{ filename, version }] = Object.values(JSON.parse(String(told))) as [{ filename: string; version: string }];
  return { ...(await pinned(createReadStream(join(scratch, basename(filename))))), version };
}

export async function fetchTarball({ location }: BundleSource & { kind: "tarball" }): Promise<Fetched> {
  if (isAbsolute(location)) return pinned(createReadStream(location));
  try {
    return await pinned(await download(location, AbortSignal.timeout(FETCH_TIMEOUT_MS)));
  } catch (error) {
    if (error instanceof PawlError) throw error;
    throw failed(`${location} could not be downloaded: ${messageOf((error as Error).cause ?? error)}`, error);
  }
}
