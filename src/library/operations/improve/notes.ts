import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { isIssuedKey } from "../../../base/credentials.ts";
import { PawlError } from "../../../base/errors.ts";
import { MAX_SOURCE_BYTES } from "../../../plan/limits.ts";
import { count, quote } from "../../../plan/words.ts";
import type { Caller } from "../../../project/files.ts";
import { Catalog } from "../../catalog.ts";
import { orNothing } from "../../disk.ts";
import { boostsOf } from "../../improve/boosts.ts";
import { castVotes } from "../../improve/votes.ts";
import { placesOf } from "../places.ts";

export interface NoteOptions {
  name?: string;
  tags?: string[];
  /** For every project, and not only this one. */
  user?: boolean;
}

const LONGEST_NAME = 48;
const LONGEST_DESCRIPTION = 200;
const LONGEST_REASON = 4000;

function checkText(what: string, text: string, size: number, limit: number): void {
  if (size > limit)
    throw new PawlError("USAGE", `The ${what} is ${count(size)} long, and the limit is ${count(limit)}`);
  if (!isIssuedKey(text)) return;
  throw new PawlError("SECRET_FOUND", `The ${what} holds what looks like a key or a token`, {
    hint: "Say where the key is kept, and leave out its value.",
  });
}

function nameFrom(text: string): string {
  const words = text
    .slice(0, LONGEST_DESCRIPTION)
    .normalize()
    .toLowerCase()
    .match(/[\p{L}\p{M}\p{N}]+/gu) ?? ["note"];
  const whole = [...words.join("-")];
  return whole.length <= LONGEST_NAME
    ? whole.join("")
    : whole
        .slice(0, LONGEST_NAME + 1)
        .join("")
        .replace(/-[^-]*$/, "");
}

/** Writes `memories/<name>.md`, and never over another note. The same note again is the same file. */
export function remember(
  caller: Caller,
  given: string,
  { name, tags = [], user }: NoteOptions,
): { ref: string; path: string } {
  const text = given.trim();
  if (text === "") throw new PawlError("USAGE", "The note is empty", { hint: 'Write: pawl remember "<what to keep>"' });
  if (name !== undefined && !/^[\p{L}\p{N}][\p{L}\p{M}\p{N}_-]{0,63}$/u.test(name)) {
    throw new PawlError("USAGE", `${quote(name)} cannot name a note`, { hint: "Use letters, digits, - and _." });
  }
  const description = (text.split(/\r?\n/, 1)[0] as string).replace(/^#+ /, "").slice(0, LONGEST_DESCRIPTION);
  const head = [
    `description: ${JSON.stringify(description)}`,
    ...(tags.length > 0 ? [`tags: ${JSON.stringify(tags)}`] : []),
  ];
  const content = `---\n${head.join("\n")}\n---\n\n${text}\n`;
  checkText("note", content, Buffer.byteLength(content), MAX_SOURCE_BYTES);
  const { project, config } = placesOf(caller);
  const folder = join(user ? config : join(project, ".pawl"), "memories");
  mkdirSync(folder, { recursive: true, mode: user ? 0o700 : undefined });
  for (let number = 1; ; number++) {
    const file = `${name ?? nameFrom(text)}${number === 1 ? "" : `-${number}`}`;
    const note = { ref: `${user ? "user" : "project"}//memories/${file}`, path: join(folder, `${file}.md`) };
    try {
      writeFileSync(note.path, content, { flag: "wx", flush: true });
      return note;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
      if (orNothing(() => readFileSync(note.path, "utf8")) === content) return note;
      if (name)
        throw new PawlError("FILE_EXISTS", `${note.path} already exists`, { hint: "Edit it, or give another --name." });
    }
  }
}

/** `boost` is where all the feedback on the asset now stands, from -1 to 1. */
export function feedback(caller: Caller, given: string, helpful: boolean, reason = ""): { ref: string; boost: number } {
  checkText("reason", reason, reason.length, LONGEST_REASON);
  const places = placesOf(caller);
  const { ref } = new Catalog(places).find(given);
  castVotes(places, [{ ref, weight: helpful ? 1 : -1, reasons: reason.trim() ? [reason.trim()] : [] }]);
  return { ref, boost: boostsOf(places).get(ref) ?? 0 };
}
