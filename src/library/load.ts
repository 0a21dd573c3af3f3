import { messageOf, PawlError } from "../base/errors.ts";
import { count } from "../plan/words.ts";
import { type Asset, filesOf } from "./catalog.ts";
import { contentOf, readStart, tokensIn } from "./content.ts";
import { findSection, sectionsOf } from "./headings.ts";
import { type AssetType, isPrivate } from "./refs.ts";

export interface LoadedAsset {
  /** The full ref, with the anchor if a section was requested. */
  ref: string;
  type: AssetType;
  name: string;
  description: string;
  path: string;
  /** The estimated number of tokens in `text`. */
  tokens: number;
  /** A skill's other files, by their paths from its folder. */
  files: string[];
  /** This is empty if a section was requested. */
  sections: { anchor: string; tokens: number }[];
  /** This is empty for an env file or a secret. */
  text: string;
}

const MAX_LOADED_BYTES = 16 * 1024 * 1024;

function textOf({ path, ref, type }: Asset): string {
  if (isPrivate(type)) return "";
  const refuse = (reason: string, hint: string): PawlError =>
    new PawlError("ASSET_UNREADABLE", `${ref} ${reason}`, { hint: `${hint} It is ${path}.` });
  let read: ReturnType<typeof readStart>;
  try {
    read = readStart(path, MAX_LOADED_BYTES);
  } catch (error) {
    throw refuse(`cannot be read (${messageOf(error)})`, "Check its permissions.");
  }
  if (read.size > MAX_LOADED_BYTES) {
    throw refuse(`is ${count(read.size)} bytes; the limit is ${count(MAX_LOADED_BYTES)}`, "Split the file.");
  }
  if (read.text.includes("\0")) throw refuse("is not UTF-8 text", "Save it as UTF-8.");
  return read.text;
}

/** Returns an asset, or one section of it, as it is on disk now. */
export function loadAsset(asset: Asset, heading?: string): LoadedAsset {
  const { id, ref, type, path } = asset;
  const whole = textOf(asset);
  const { name, description, body } = contentOf(id, whole);
  const prose = type === "script" || type === "task" ? "" : body;
  const section = heading === undefined ? undefined : findSection(prose, heading, ref);
  const text = section?.text ?? whole;
  const size = (part: string): number => tokensIn(Buffer.byteLength(part));
  return {
    ref: section ? `${ref}#${section.anchor}` : ref,
    type,
    name,
    description,
    path,
    tokens: size(text),
    files: filesOf(asset).files,
    sections: section ? [] : sectionsOf(prose).map(({ anchor, text }) => ({ anchor, tokens: size(text) })),
    text,
  };
}
