import { PawlError } from "../../base/errors.ts";
import { type Json, sha256 } from "../../base/json.ts";
import { LruCache } from "./lru-cache.ts";
import type { DiffView, Excerpt } from "./views.ts";

/** A browser is slow to lay out more characters than this. */
export const MAX_EXCERPT_LENGTH = 200_000;
const KEPT = 32;

/** Shortens long texts for the page. The latest are cached, so that the rest comes from the same text as the start. */
export class Excerpts {
  readonly #texts = new LruCache<string>(KEPT);

  /** Returns an excerpt of a string as it is, or of any other value as indented JSON. */
  of(value: Json): Excerpt {
    const text = typeof value === "string" ? value : JSON.stringify(value, null, 2);
    return text.length <= MAX_EXCERPT_LENGTH
      ? { text, cut: 0 }
      : piece(text, { id: this.#keep(text), from: 0, to: text.length }, MAX_EXCERPT_LENGTH);
  }

  diff(text: string): DiffView {
    // A line of a file's content starts with a sign or a space, so it cannot be mistaken for a header.
    const parts = text.split(/(?<=^|\n)(?=diff --git )/).filter(Boolean);
    const id = text.length > MAX_EXCERPT_LENGTH ? this.#keep(text) : "";
    let [from, room] = [0, MAX_EXCERPT_LENGTH];
    const files = parts.map((part) => {
      const excerpt = piece(text, { id, from, to: from + part.length }, part.length <= room ? room : 0);
      from += part.length;
      room -= excerpt.text.length;
      return { ...describeFile(part), ...excerpt };
    });
    return { files };
  }

  async more(rest: NonNullable<Excerpt["rest"]>): Promise<Excerpt> {
    const gone = (): Promise<never> =>
      Promise.reject(
        new PawlError("NOT_FOUND", "The rest of this text is no longer cached. Reload the page to read it."),
      );
    return piece(await this.#texts.get(rest.id, gone), rest, MAX_EXCERPT_LENGTH);
  }

  #keep(text: string): string {
    const id = sha256(text);
    void this.#texts.get(id, async () => text);
    return id;
  }
}

/** Cuts a piece that ends at a line break if possible, and never in the middle of a character. */
function piece(whole: string, { id, from, to }: NonNullable<Excerpt["rest"]>, most: number): Excerpt {
  if (to - from <= most) return { text: whole.slice(from, to), cut: 0 };
  const start = whole.slice(from, from + most).replace(/[\ud800-\udbff]$/, "");
  const text = start.slice(0, start.lastIndexOf("\n") + 1) || start;
  return { text, cut: to - from - text.length, rest: { id, from: from + text.length, to } };
}

function describeFile(part: string): { path: string; added: number; removed: number } {
  const hunks = part.indexOf("\n@@");
  const [header, body] = hunks < 0 ? [part, ""] : [part.slice(0, hunks), part.slice(hunks)];
  const [, from, to] = /\nrename from (.*)\nrename to (.*)/.exec(header) ?? [];
  // Without a rename both names are the same, so the second half is the path, whatever spaces it has.
  const names = header.slice("diff --git ".length).split("\n", 1)[0] as string;
  const path = to ? `${from} → ${to}` : names.slice((names.length + 1) / 2).replace(/^("?)b\//, "$1");
  return { path, added: body.split("\n+").length - 1, removed: body.split("\n-").length - 1 };
}
