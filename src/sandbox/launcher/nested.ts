// A repository inside the workspace has settings and hooks too, and git follows them when it looks at the outer one.
// Those that were there are read-only in the sandbox. Those that it makes are left with nothing that runs a command.
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { textOf } from "../../workspace/disk.ts";
import { gitContextOf, type Repository } from "../../workspace/git/repository.ts";
import { git, gitFields } from "../../workspace/git/run.ts";
import { realPathOf } from "../paths.ts";

const HARMLESS =
  /^(core\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks)\n|extensions\.(objectformat|refstorage)\n|user\.(name|email)\n|branch\..+\.(remote|merge)\n|remote\..+\.fetch\n|remote\..+\.url\n(https:\/\/|git@))[^\n]*$/;
const RUNS_COMMANDS = [
  "config",
  "config.worktree",
  "hooks",
  "commondir",
  "modules",
  "worktrees",
  "rebase-merge",
  "sequencer",
];

/** The inode of each `.git`, by its path. */
export type Nested = Record<string, number>;

/**
 * Finds nested repositories. `folders` are checked too, since git does not list a `.git` in them or outside a
 * repository.
 */
export async function findNested(repository: Repository | undefined, folders: string[]): Promise<Nested> {
  const listing = ["ls-files", "-z", "--stage", "--others", "--exclude-standard"];
  const lines = repository ? await gitFields(gitContextOf(repository, process.env), listing) : [];
  const inner = lines.flatMap((line) => {
    const name = line.endsWith("/") ? line : /^160000 \S+ \d\t(.*)$/s.exec(line)?.[1];
    return name === undefined ? [] : join(repository?.top as string, textOf(name));
  });
  const paths = [...inner, ...folders]
    .filter((folder) => folder !== repository?.top)
    .map((folder) => join(folder, ".git"));
  return Object.fromEntries(
    paths.flatMap((path) => {
      // A link in place of the folder could lead to a repository of the user's.
      const stats = realPathOf(dirname(path)) === dirname(path) && fs.lstatSync(path, { throwIfNoEntry: false });
      return stats ? [[path, stats.ino]] : [];
    }),
  );
}

async function sanitize(gitDir: string): Promise<void> {
  if (!fs.lstatSync(gitDir).isDirectory()) return fs.unlinkSync(gitDir);
  const [place, config] = [{ cwd: "/", env: process.env }, join(gitDir, "config")];
  const isFile = fs.lstatSync(config, { throwIfNoEntry: false })?.isFile();
  const settings = isFile ? await git(place, "config", "--file", config, "--list", "-z").catch(() => "") : "";
  for (const name of RUNS_COMMANDS) fs.rmSync(join(gitDir, name), { recursive: true, force: true });
  for (const setting of settings.split("\0").filter((each) => HARMLESS.test(each)))
    await git(place, "config", "--file", config, "--add", "--", ...setting.split("\n"));
}

function gitDirsIn(folder: string): string[] {
  return fs.readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const path = join(folder, entry.name);
    return entry.name === ".git" ? path : entry.isDirectory() ? gitDirsIn(path) : [];
  });
}

/**
 * Sanitizes the repositories that the unit created. One that was last written before `began` is the user's, and is left
 * alone.
 */
export async function sanitizeNew(before: Nested, after: Nested, began: number): Promise<void> {
  const known = Object.values(before);
  const made = Object.keys(after).filter((path) => !known.includes(after[path] as number));
  for (const gitDir of new Set(made.flatMap((path) => gitDirsIn(dirname(path)))))
    if (wasWritten(gitDir, began)) await sanitize(gitDir);
}

function wasWritten(gitDir: string, since: number): boolean {
  const paths = fs.lstatSync(gitDir).isDirectory()
    ? [gitDir, ...RUNS_COMMANDS.map((name) => join(gitDir, name))]
    : [gitDir];
  const times = paths.map((path) => fs.lstatSync(path, { throwIfNoEntry: false }));
  // The folder's own time is ignored, because it changes whenever git takes a lock in it.
  return times.slice(paths.length > 1 ? 1 : 0).some((stats) => stats && stats.ctimeMs >= since);
}
