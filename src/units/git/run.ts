import { execFile } from "node:child_process";
// Unlike an import of `node:fs/promises`, `promises` loads nothing until it is used.
import { promises } from "node:fs";
import { resolve } from "node:path";
import { PawlError } from "../../base/errors.ts";

const MAX_OUTPUT_BYTES = 256 * 1024 * 1024;
/** Whatever the user's settings, run none of their hooks, write nothing beside their index, and survive power loss. */
const SETTINGS = [
  "core.hooksPath=/dev/null",
  "core.fsmonitor=false",
  "core.splitIndex=false",
  // A unit could otherwise have one object read as another.
  "core.useReplaceRefs=false",
  // With it git would take every file that Pawl checks out for unchanged, and see no work.
  "core.ignoreStat=false",
  "core.safecrlf=false",
  "core.quotePath=false",
  "core.fsync=loose-object,reference",
  "core.fsyncMethod=batch",
  // A new file stays where its author put it, also when another has renamed the folder.
  "merge.directoryRenames=false",
].flatMap((setting) => ["-c", setting]);

export interface Place {
  cwd: string;
  env: NodeJS.ProcessEnv;
}

/** The commands for which exit code 1 is an answer, and not a failure. */
const ANSWERING = ["add", "check-ignore", "merge-tree", "rev-parse"];

export function gitBytes({ cwd, env }: Place, args: string[], input?: Buffer): Promise<Buffer> {
  return new Promise((done, fail) => {
    const options = {
      cwd,
      env: { ...env, LC_ALL: "C", GIT_OPTIONAL_LOCKS: "0" },
      maxBuffer: MAX_OUTPUT_BYTES,
      encoding: "buffer",
    } as const;
    const child = execFile("git", [...SETTINGS, ...args], options, (error, stdout, stderr) => {
      if (!error || (error.code === 1 && ANSWERING.includes(args[0] as string))) return done(stdout);
      const message = `git ${args[0]} failed in ${cwd}: ${stderr.toString().trim() || error.message}`;
      fail(new PawlError("GIT_FAILED", message, { cause: error }));
    });
    child.stdin?.on("error", () => {}).end(input);
  });
}

export async function git(place: Place, ...args: string[]): Promise<string> {
  return (await gitBytes(place, args)).toString();
}

/** For commands that read and print fields ended by NUL. Each character is one byte, since a name need not be UTF-8. */
export async function gitFields(place: Place, args: string[], input: string[] = []): Promise<string[]> {
  const printed = await gitBytes(place, args, Buffer.from(input.map((field) => `${field}\0`).join(""), "latin1"));
  return printed.toString("latin1").split("\0").slice(0, -1);
}

function isMissing(error: unknown): boolean {
  return (error as NodeJS.ErrnoException | undefined)?.code === "ENOENT";
}

export interface Repository {
  index: string;
  objects: string;
}

/** Nothing when git does not track the folder, or is not installed. */
export async function locate(place: Place): Promise<Repository | undefined> {
  try {
    const questions = ["--is-inside-work-tree", "--git-path", "index", "--git-path", "objects", "--show-prefix"];
    const [inside, index = "", objects = "", prefix] = (await git(place, "rev-parse", ...questions)).split("\n");
    if (inside !== "true" || (prefix && (await git(place, "check-ignore", ".")))) return undefined;
    return { index: resolve(place.cwd, index), objects: resolve(place.cwd, objects) };
  } catch (error) {
    const { message, cause } = error as PawlError;
    if (isMissing(cause) || message.includes("not a git repository")) return undefined;
    throw error;
  }
}

/** The copy spares git from reading unchanged files. Git trusts only entries older than the index, so it keeps its age. */
export async function copyIndex(from: string, to: string): Promise<void> {
  try {
    const { atime, mtimeMs } = await promises.stat(from);
    await promises.copyFile(from, to);
    await promises.utimes(to, atime, Math.floor(mtimeMs / 1000));
  } catch (error) {
    if (!isMissing(error)) throw error;
  }
}
