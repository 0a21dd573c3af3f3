import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { containsCredential } from "../../../base/credentials.ts";
import { PawlError } from "../../../base/errors.ts";
import { MAX_SOURCE_BYTES } from "../../../plan/limits.ts";
import { count, quote } from "../../../plan/words.ts";
import type { Caller } from "../../../project/files.ts";
import { Catalog } from "../../catalog.ts";
import { orUndefined } from "../../disk.ts";
import { boostsOf } from "../../improve/boosts.ts";
import { castVotes } from "../../improve/votes.ts";
import { rootsOf } from "../roots.ts";

export interface NoteOptions {
  name?: string;
  tags?: string[];
  /** If this is set, the note applies to every project. */
  user?: boolean;
}

const MAX_NAME_LENGTH = 48;
const MAX_DESCRIPTION_LENGTH = 200;
const MAX_REASON_LENGTH = 4000;

function checkText(what: string, text: string, size: number, limit: number): void {
  if (size > limit)
    throw new PawlError("USAGE", `The ${what} is ${count(size)} long, and the limit is ${count(limit)}`);
  if (!containsCredential(text)) return;
  throw new PawlError("SECRET_FOUND", `The ${what} holds what looks like a key or a token`, {
    hint: "Say where the key is kept, and leave out its value.",
  });
}

function nameFrom(text: string): string {
  const words = text
    .slice(0, MAX_DESCRIPTION_LENGTH)
    .normalize()
    .toLowerCase()
    .match(/[\p{L}\p{M}\p{N}]+/gu) ?? ["note"];
  const whole = [...words.join("-")];
  return whole.length <= MAX_NAME_LENGTH
    ? whole.join("")
    : whole
        .slice(0, MAX_NAME_LENGTH + 1)
        .join("")
        .replace(/-[^-]*$/, "");
}

/**
 * Writes `memories/<name>.md`. It never overwrites another note, and saving the same note again returns the same file.
 */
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
  const description = (text.split(/\r?\n/, 1)[0] as string).replace(/^#+ /, "").slice(0, MAX_DESCRIPTION_LENGTH);
  const head = [
    `description: ${JSON.stringify(description)}`,
    ...(tags.length > 0 ? [`tags: ${JSON.stringify(tags)}`] : []),
  ];
  const content = `---\n${head.join("\n")}\n---\n\n${text}\n`;
  checkText("note", content, Buffer.byteLength(content), MAX_SOURCE_BYTES);
  const { project, config } = rootsOf(caller);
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
      if (orUndefined(() => readFileSync(note.path, "utf8")) === content) return note;
      if (name)
        throw new PawlError("FILE_EXISTS", `${note.path} already exists`, { hint: "Edit it, or give another --name." });
    }
  }
}

/** Records a vote on an asset. `boost` is the result of all its feedback so far, from -1 to 1. */
export function feedback(caller: Caller, given: string, helpful: boolean, reason = ""): { ref: string; boost: number } {
  checkText("reason", reason, reason.length, MAX_REASON_LENGTH);
  const roots = rootsOf(caller);
  const { ref } = new Catalog(roots).find(given);
  castVotes(roots, [{ ref, weight: helpful ? 1 : -1, reasons: reason.trim() ? [reason.trim()] : [] }]);
  return { ref, boost: boostsOf(roots).get(ref) ?? 0 };
}
