// Makes diffs for people and judges to read. No git attribute or setting written by the work can hide a change.
import { isUtf8 } from "node:buffer";
import { createHmac } from "node:crypto";
import { textOf } from "../disk.ts";
import { git } from "../git/run.ts";
import { isHidden } from "../hidden.ts";
import type { RunSecrets } from "../secrets.ts";
import type { Store } from "../store/store.ts";
import type { Change, Entry } from "../store/trees.ts";
import { gitMode, type ScratchCommit, withScratch } from "./scratch.ts";

const OPTIONS = ["-r", "-p", "-M", "--no-ext-diff", "--no-textconv", "--no-color"];
const MAX_SHARE_OF_NULS = 0.1;
/** A file with more pieces than this is treated as binary, so only its name is shown. */
const MAX_PIECES = 8;

/** Git treats a file with one NUL as binary, which would hide a script that still runs. So a few NULs are allowed. */
function isText(bytes: Buffer): boolean {
  const nuls = (): number => bytes.reduce((count, byte) => count + (byte === 0 ? 1 : 0), 0);
  return !bytes.includes(0) || (isUtf8(bytes) && nuls() < bytes.length * MAX_SHARE_OF_NULS);
}

/** The digest is keyed and short, so that it cannot be used to test a guess at the content. */
function digestOf({ stateFolder }: Store, { id }: Entry): string {
  return createHmac("sha256", stateFolder).update(id).digest("hex").slice(0, 8);
}

async function shownContent(store: Store, secrets: RunSecrets, name: string, entry: Entry): Promise<Buffer> {
  if (isHidden([], name)) return Buffer.from(`Its values are not shown. Their digest is ${digestOf(store, entry)}.\n`);
  const bytes = store.objects.piecesOf(entry.id).length > MAX_PIECES ? undefined : store.objects.content(entry.id);
  if (!bytes || !isText(bytes)) return Buffer.from(`\0${digestOf(store, entry)}`);
  const text = await secrets.redactBytes(bytes.toString("latin1"));
  return Buffer.from(text.replaceAll("\0", Buffer.from("␀").toString("latin1")), "latin1");
}

/** Returns a redacted diff, which is empty only if there are no changes. */
export async function patch(
  store: Store,
  env: NodeJS.ProcessEnv,
  secrets: RunSecrets,
  changes: Change[],
): Promise<string> {
  if (changes.length === 0) return "";
  const [old, now]: [ScratchCommit, ScratchCommit] = [
    { branch: "old", files: [] },
    { branch: "new", files: [] },
  ];
  const taken = new Set<string>();
  let modeChanges = "";
  for (const { name: real, from, to } of changes) {
    let name = await secrets.redactBytes(real);
    while (taken.has(name)) name += "~";
    taken.add(name);
    const before = from && (await shownContent(store, secrets, real, from));
    let after = to && (await shownContent(store, secrets, real, to));
    if (from && to && before && after?.equals(before) && gitMode(from.mode) === gitMode(to.mode)) {
      // The change is in a redacted value or in permissions that git does not store, so git would show nothing.
      const [header, modes] = [`a/${textOf(name)} b/${textOf(name)}`, [from, to].map(({ mode }) => mode.toString(8))];
      if (from.id === to.id) modeChanges += `diff --git ${header}\nold mode ${modes[0]}\nnew mode ${modes[1]}\n`;
      else after = Buffer.concat([after, Buffer.from("(A redacted value in this file has changed.)\n")]);
    }
    if (from && before) old.files.push({ name, mode: from.mode, content: before });
    if (to && after) now.files.push({ name, mode: to.mode, content: after });
  }
  const compare = withScratch(store.stateFolder, env, [old, now], (repo) =>
    git(repo, "diff-tree", ...OPTIONS, old.branch, now.branch),
  );
  return (await compare) + modeChanges;
}
