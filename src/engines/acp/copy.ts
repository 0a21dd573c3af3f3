// An ACP agent may write without asking. So a read-only one works in a copy, and the real folder is checked for
// changes.
import { constants, copyFileSync, mkdirSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { lstatOf, pathOf, stampOf, textOf } from "../../workspace/disk.ts";
import { gitFields } from "../../workspace/git/run.ts";
import { isHidden } from "../../workspace/hidden.ts";
import { isAgentsOwn } from "./permission.ts";

const MAX_FILES = 100_000;
const MAX_BYTES = 2 ** 30;
/** Agents load these files as instructions, and the work under review may have written them. */
const INSTRUCTIONS =
  /^((AGENTS?|CLAUDE|GEMINI|QWEN)(\.\w+)?\.md|\.(cursor|windsurf|cline)rules|\.agents|\.(gemini|cursor|qwen)ignore)$/i;

/** Maps each file's name to a stamp that changes when the file does. */
export type Listing = Map<string, string>;

/** The files that git does not ignore, also in submodules. Outside git, all but `node_modules`. */
async function* filesOf(top: string, folder = ""): AsyncGenerator<string> {
  const listing = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"];
  const isTop = folder === "" || lstatOf(top, `${folder}/.git`);
  const place = { cwd: join(top, textOf(folder)), env: process.env };
  const known = isTop ? await gitFields(place, listing).catch(() => []) : [];
  const all = (): string[] =>
    readdirSync(pathOf(top, folder), "latin1").filter((name) => name !== "node_modules" && name !== ".git");
  for (const each of known.length > 0 ? known : all()) {
    const name = join(folder, each).replace(/\/$/, "");
    if (lstatOf(top, name)?.isDirectory()) yield* filesOf(top, name);
    else yield name;
  }
}

/** `state` is Pawl's own folder, which may lie inside and is always changing. */
export async function listFolder(top: string, state: string): Promise<Listing> {
  const isState = (path: string): boolean =>
    ["runs/", "pawl.db", "checkpoints.db"].some((own) => path.startsWith(join(state, own)));
  const listing: Listing = new Map();
  for await (const name of filesOf(top)) {
    if (isState(`${top}/`) || !isState(join(top, textOf(name)))) listing.set(name, stampOf(top, name));
    if (listing.size > MAX_FILES) throw tooLarge();
  }
  return listing;
}

export function changedBetween(before: Listing, after: Listing): string[] {
  return [...new Set([...before.keys(), ...after.keys()])].filter((name) => before.get(name) !== after.get(name));
}

/** Adds `.inert` to the names of instructions and settings, so that the agent can read them and does not load them. */
function inert(name: string): string {
  return name.replace(/[^/]+/g, (part) => (isAgentsOwn(part) || INSTRUCTIONS.test(part) ? `${part}.inert` : part));
}

/** Links are left out, since a write could go through one. */
export function copyFolder(from: string, listing: Listing, to: string): void {
  const names = [...listing.keys()].filter((name) => lstatOf(from, name)?.isFile() && !isHidden([], name));
  if (names.reduce((sum, name) => sum + Number(lstatOf(from, name)?.size ?? 0), 0) > MAX_BYTES) throw tooLarge();
  for (const name of names) {
    mkdirSync(pathOf(to, dirname(inert(name))), { recursive: true });
    copyFileSync(pathOf(from, name), pathOf(to, inert(name)), constants.COPYFILE_FICLONE);
  }
}

function tooLarge(): Error {
  return new Error("It needs a copy of the folder, which is over 100,000 files or 1 GiB. Name another engine.");
}
