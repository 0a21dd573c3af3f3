// A diff that is to be read. No attribute or setting, which the work may have written, keeps a change out of it.
import { isUtf8 } from "node:buffer";
import { textOf } from "../disk.ts";
import { withoutTokens } from "../secrets/seal.ts";
import { changesBetween, gitId, SUBMODULE } from "../worktrees/trees.ts";
import { git, gitBytes, type Place } from "./run.ts";

const OPTIONS = ["-r", "-p", "-M", "--no-ext-diff", "--no-textconv", "--no-color", "--ignore-submodules=none"];
const BINARY = /\nindex (\w+)\.\.(\w+)[ \d]*\n(?=Binary files )/;
const LARGEST_SHARE_OF_NULS = 0.1;

/** To git one NUL makes a file binary, though a script runs with it. What is too large to read is no text. */
async function isText(place: Place, id: string): Promise<boolean> {
  const bytes = await gitBytes(place, ["cat-file", "blob", id]).catch(() => undefined);
  if (!bytes) return false;
  const nuls = (): number => bytes.reduce((count, byte) => count + (byte === 0 ? 1 : 0), 0);
  return !bytes.includes(0) || (isUtf8(bytes) && nuls() < bytes.length * LARGEST_SHARE_OF_NULS);
}

async function ownPatch(place: Place, from: string, to: string, folder: string): Promise<string> {
  const prefixes = [`--src-prefix=a/${folder}`, `--dst-prefix=b/${folder}`];
  const sections = async (...more: string[]): Promise<string[]> =>
    (await git(place, "diff-tree", ...OPTIONS, ...prefixes, ...more, from, to)).split(/(?<=\n)(?=diff --git )/);
  let text = "";
  for (const section of await sections()) {
    const binary = BINARY.exec(section);
    const ids = binary?.slice(1).filter((id) => /[^0]/.test(id)) ?? [];
    if (binary && (await Promise.all(ids.map((id) => isText(place, id)))).every(Boolean)) {
      const header = section.slice(0, binary.index + binary[0].length);
      const asText = await sections("--text", ...ids.map((id) => `--find-object=${id}`));
      text += asText.find((each) => each.startsWith(header)) ?? section;
    } else text += section;
  }
  return text.replaceAll("\0", "␀");
}

/** Empty if no store that is in reach has it. */
function treeOf(place: Place, id: string): Promise<string> {
  return gitId(place, "rev-parse", "--quiet", "--verify", `${id}^{tree}`);
}

/** Git says of a repository inside only that it differs. What differs in it follows, under its `folder`. */
export async function patch(place: Place, from: string, to: string, folder = ""): Promise<string> {
  let text = withoutTokens(await ownPatch(place, from, to, folder));
  if (!text.includes("\n+Subproject commit ")) return text;
  for (const { name, from: old, to: now } of await changesBetween(place, from, to)) {
    const newer = now?.mode === SUBMODULE && (await treeOf(place, now.id));
    if (!newer) continue;
    const known = old?.mode === SUBMODULE && (await treeOf(place, old.id));
    const older = known || (await gitId(place, "hash-object", "-t", "tree", "--stdin"));
    text += await patch(place, older, newer, `${folder}${textOf(name)}/`);
  }
  return text;
}
