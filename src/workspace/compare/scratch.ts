// Git does the merging and diffing of text, but it cannot read checkpoints. So the files involved are imported into a
// temporary repository.
import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { bareGitContext } from "../git/repository.ts";
import { type GitContext, gitBytes } from "../git/run.ts";
import { LINK } from "../store/trees.ts";

export interface ScratchFile {
  name: string;
  mode: number;
  content: Buffer;
}

export interface ScratchCommit {
  branch: string;
  parent?: string;
  files: ScratchFile[];
}

/** Git knows only whether a file is a link and whether its owner can execute it. */
export function gitMode(mode: number): string {
  return mode === LINK ? "120000" : mode & 0o100 ? "100755" : "100644";
}

function importStream(commits: ScratchCommit[]): Buffer {
  const text = (line: string): Buffer => Buffer.from(line, "latin1");
  const parts = commits.flatMap(({ branch, parent, files }) => [
    text(`commit refs/heads/${branch}\ncommitter Pawl <pawl@localhost> 0 +0000\ndata 0\n`),
    text(parent === undefined ? "" : `from refs/heads/${parent}\ndeleteall\n`),
    ...files.flatMap(({ name, mode, content }) => {
      const path = name.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n");
      return [text(`M ${gitMode(mode)} inline "${path}"\ndata ${content.length}\n`), content, text("\n")];
    }),
  ]);
  return Buffer.concat(parts);
}

/** Runs `work` in a temporary repository under the private `folder`. None of the user's git settings apply in it. */
export async function withScratch<Result>(
  folder: string,
  env: NodeJS.ProcessEnv,
  commits: ScratchCommit[],
  work: (repo: GitContext) => Promise<Result>,
): Promise<Result> {
  await mkdir(join(folder, "scratch"), { recursive: true, mode: 0o700 });
  const gitDir = await mkdtemp(join(folder, "scratch", "git-"));
  try {
    await Promise.all(["objects", "refs"].map((name) => mkdir(join(gitDir, name))));
    await writeFile(join(gitDir, "HEAD"), "ref: refs/heads/main\n");
    await writeFile(join(gitDir, "config"), "[core]\nbare = true\n[fastimport]\nunpackLimit = 0\n");
    const repo = bareGitContext(gitDir, { PATH: env.PATH, GIT_CONFIG_NOSYSTEM: "1", GIT_CONFIG_GLOBAL: "/dev/null" });
    await gitBytes(repo, ["fast-import", "--quiet"], importStream(commits));
    return await work(repo);
  } finally {
    await rm(gitDir, { recursive: true, force: true });
  }
}
