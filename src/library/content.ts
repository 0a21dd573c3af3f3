import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import { basename } from "node:path";
import { readFields, splitParts } from "./frontmatter.ts";
import { typeOf } from "./refs.ts";

export interface Content {
  name: string;
  description: string;
  /** The other search terms that the author gave, such as tags. */
  keywords: string;
  /** The text without its frontmatter. */
  body: string;
}

const KEYWORD_KEYS = ["when_to_use", "when-to-use", "tags", "keywords", "triggers", "globs", "applyto"];
const MAX_NAME_LENGTH = 128;
export const MAX_DESCRIPTION_LENGTH = 1024;
const MAX_SUMMARY_LENGTH = 200;
const BYTES_PER_TOKEN = 4;

/** This is only an estimate, because every model counts tokens differently. */
export function tokensIn(bytes: number): number {
  return Math.ceil(bytes / BYTES_PER_TOKEN);
}

/** Reads up to `max` bytes of a file and normalizes its line ends. `size` is the size of the whole file. */
export function readStart(path: string, max: number): { text: string; size: number } {
  const file = openSync(path, "r");
  try {
    const { size } = fstatSync(file);
    const bytes = Buffer.allocUnsafe(Math.min(size, max));
    const read = bytes.subarray(0, readSync(file, bytes));
    // Windows PowerShell writes UTF-16, with this byte order mark.
    const text = new TextDecoder(read[0] === 0xff && read[1] === 0xfe ? "utf-16le" : "utf-8").decode(read);
    return { text: text.replace(/\r\n?/g, "\n"), size };
  } finally {
    closeSync(file);
  }
}

function shorten(text: string, max: number): string {
  return text.length > max ? `${text.slice(0, max - 1).replace(/[\ud800-\udbff]$/, "")}…` : text;
}

/**
 * Makes a description for an asset that has none, from a script's first comment, the first line of prose, or the title.
 */
function summaryOf(body: string, isScript: boolean): string {
  const start = body.slice(0, 20 * MAX_SUMMARY_LENGTH);
  const line = isScript
    ? /^[ \t]*(?:#(?!!)|\/\/|\/?\*+|""")[ \t]*(\p{L}.*)/mu.exec(start)
    : (/^(?:[>*-]+ ?)?(\p{L}.*)/mu.exec(start) ?? /^#+ +(.*)/m.exec(start));
  return shorten(line?.[1]?.trim() ?? "", MAX_SUMMARY_LENGTH);
}

/** Extracts an asset's name, description and keywords from its text. It accepts any text. */
export function contentOf(id: string, text: string): Content {
  const type = typeOf(id);
  const isMarkdown = type !== "script" && type !== "task";
  const { head, body } = isMarkdown ? splitParts(text) : { head: type === "task" ? text.split("\n") : [], body: text };
  const fields = readFields(head, ["name", "title", "description", ...KEYWORD_KEYS]);
  const name = fields.get("name")?.replace(/ #.*/, "") ?? fields.get("title") ?? basename(id);
  const description = fields.get("description") ?? (type === "task" ? "" : summaryOf(body, type === "script"));
  return {
    name: shorten(name, MAX_NAME_LENGTH),
    description: shorten(description, MAX_DESCRIPTION_LENGTH),
    keywords: KEYWORD_KEYS.flatMap((key) => fields.get(key) ?? []).join(" "),
    body,
  };
}
