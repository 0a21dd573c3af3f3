import { spawnSync } from "node:child_process";
import { constants, copyFileSync, lstatSync, mkdirSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";

const MAX_FILES = 100_000;
const MAX_BYTES = 2 ** 30;

function* walk(root: string, folder = ""): Generator<string> {
  for (const entry of readdirSync(join(root, folder), { withFileTypes: true })) {
    if (!entry.isDirectory()) yield join(folder, entry.name);
    else if (entry.name !== "node_modules") yield* walk(root, join(folder, entry.name));
  }
}

function filesOf(folder: string): Iterable<string> {
  const args = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"];
  const { status, stdout } = spawnSync("git", args, { cwd: folder, encoding: "utf8", maxBuffer: Infinity });
  return status === 0 && stdout ? stdout.split("\0") : walk(folder);
}

/** Copies the files that git does not ignore. Links are left out, since a write could go through one. */
export function copyFolder(from: string, to: string): void {
  const files: string[] = [];
  let bytes = 0;
  for (const file of filesOf(from)) {
    const stat = lstatSync(join(from, file), { throwIfNoEntry: false });
    if (!stat?.isFile()) continue;
    bytes += stat.size;
    if (files.push(file) > MAX_FILES || bytes > MAX_BYTES) {
      throw new Error(
        "This judge needs a copy of the folder, which is over 100,000 files or 1 GiB. Name another engine.",
      );
    }
  }
  for (const file of files) {
    mkdirSync(dirname(join(to, file)), { recursive: true });
    copyFileSync(join(from, file), join(to, file), constants.COPYFILE_FICLONE);
  }
}
