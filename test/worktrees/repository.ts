import { execFileSync } from "node:child_process";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { type Sandbox, sandbox, workflow } from "../support/pawl.ts";

export const TEN_LINES = "1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n";

/** A script that replaces one whole line of a file. */
export const edit = (file: string, from: string, to: string) =>
  `sed "s/^${from}$/${to}/" ${file} > ${file}.new; mv ${file}.new ${file}`;

/** Counts an execution in a file beside the repository. */
export const mark = (word = "$PAWL_STEP_ID$PAWL_ITEM_INDEX") => `echo "${word}" >> "$HOME/ran"`;
export const marks = (box: Sandbox) => box.lines("../home/ran").sort();

export function git(box: Sandbox, ...args: string[]) {
  return execFileSync("git", args, { cwd: box.cwd, env: box.env, encoding: "utf8", stdio: "pipe" });
}

export function commitAll(box: Sandbox) {
  git(box, "add", "-A");
  git(box, "commit", "-qm", "commit");
}

/** A repository in which the workflow `w.md` and these files are committed. */
export function repository(plan: object, files: Record<string, string | Uint8Array> = {}, body = "") {
  const box = sandbox({ "w.md": workflow(Array.isArray(plan) ? { steps: plan } : plan, body), ...files });
  git(box, "init", "-q", "-b", "main");
  commitAll(box);
  return box;
}

/** A step that runs each script in a worktree of its own. */
export function scripts(over: string[], keys: object = {}) {
  return { id: "work", map: { over }, isolation: "worktree", run: `${mark()}; eval "$PAWL_ITEM"`, ...keys };
}

/** The worktrees that git knows of, and any folder of one that it does not. */
export function worktrees(box: Sandbox) {
  const known = Array.from(
    git(box, "worktree", "list", "--porcelain").matchAll(/^worktree (.*)/gm),
    ([, path]) => path,
  );
  const runs = join(box.home, "runs");
  const onDisk = (existsSync(runs) ? readdirSync(runs) : [])
    .map((run) => join(runs, run, "worktrees"))
    .filter((folder) => existsSync(folder))
    .flatMap((folder) =>
      readdirSync(folder, { withFileTypes: true }).flatMap((entry) =>
        entry.isDirectory() ? [join(folder, entry.name)] : [],
      ),
    );
  return [...new Set([...known.slice(1), ...onDisk])] as string[];
}

/** Runs the command in a hint that has this word, as it is printed. */
export function follow(box: Sandbox, hint: string, word: string) {
  return box.sh(hint.split("\n").find((line) => line.includes(word)) as string);
}

// Loaded into Pawl, this sends it SIGKILL just before it starts a git command or renames a file that matches.
// Half a time more is just after it.
export const KILLER = `
const [pattern, times] = JSON.parse(process.env.KILL_AT);
let seen = 0;
for (const [module, name] of [["node:fs", "renameSync"], ["node:child_process", "execFile"]]) {
  const real = require(module)[name];
  require(module)[name] = (...given) => {
    if (new RegExp(pattern).test(String(given[1])) && ++seen === times) process.kill(process.pid, "SIGKILL");
    const result = real(...given);
    if (seen + 0.5 === times) process.kill(process.pid, "SIGKILL");
    return result;
  };
}`;
