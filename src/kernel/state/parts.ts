// A long value is stored in parts that are cut by their content, each under its hash. So text that many values share,
// such as one input inside the inputs of a hundred children, is stored once wherever it stands in them.

/** In an event's `blob` column, this says that its `value` column holds a `PartList`. */
export const IN_PARTS = "parts";

export interface PartList {
  /** The size of the whole value. */
  bytes: number;
  hashes: string[];
}

export const MAX_PART_LENGTH = 65_536;
const MIN_PART_LENGTH = 2048;

/** A part ends where this many top bits of the rolling hash are zero, which is about every 16,000 characters. */
const ZERO_BITS = 14;

export function splitIntoParts(text: string): string[] {
  const parts: string[] = [];
  for (let start = 0; start < text.length; ) {
    const end = endOfPart(text, start);
    parts.push(text.slice(start, end));
    start = end;
  }
  return parts;
}

/** This is a gear hash: each character is shifted out after 32 more, so a cut depends only on the text just before it. */
function endOfPart(text: string, start: number): number {
  const limit = Math.min(start + MAX_PART_LENGTH, text.length);
  let end = Math.min(start + MIN_PART_LENGTH, limit);
  for (let hash = -1; end < limit && hash >>> (32 - ZERO_BITS) !== 0; end++) {
    const mixed = Math.imul(text.charCodeAt(end), 0x9e3779b1);
    hash = ((hash << 1) + Math.imul(mixed ^ (mixed >>> 15), 0x85ebca6b)) | 0;
  }
  // Neither database can store half of a surrogate pair.
  return Number(text.codePointAt(end - 1)) > 0xffff ? end + 1 : end;
}
