// Text to terms. A term is a 32-bit hash, so the index needs no dictionary: even for a word, odd for a piece of one.
import { stem } from "porter2";
import { STOP_WORDS } from "./stop-words.ts";

export interface Word {
  term: number;
  stem: string;
  isStop: boolean;
}

const PIECE_LENGTH = 4;
const LONGEST_WORD = 64;
const MOST_REMEMBERED = 200_000;
// Beyond ASCII the pattern is several times slower, so it only sees the runs that need it.
const RUN = /[A-Za-z0-9\u0080-\uffff]+(?:(?<=\b[A-Za-z])(?:\+\+|#))?/g;
const UNSPACED = "\\p{scx=Han}\\p{scx=Hira}\\p{scx=Kana}\\p{sc=Hang}\\p{sc=Thai}\\p{sc=Laoo}\\p{sc=Khmr}\\p{sc=Mymr}";
const ASCII = /^[ -~]*$/;
const CAMEL_HUMP = /(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})/;

const known = new Map<string, Word[]>();
let patterns: { part: RegExp; optionalMark: RegExp } | undefined;

/** FNV-1a, with its high bits mixed into the low ones. */
function hash(text: string): number {
  let value = 0x811c9dc5;
  for (let index = 0; index < text.length; index++) value = Math.imul(value ^ text.charCodeAt(index), 0x01000193);
  return value ^ (value >>> 15);
}

export function isPiece(term: number): boolean {
  return (term & 1) === 1;
}

function wordOf(text: string): Word {
  const lower = text.slice(0, LONGEST_WORD).toLowerCase();
  const root = stem(lower);
  return { term: hash(root) & ~1, stem: root, isStop: STOP_WORDS.has(lower) };
}

/** `PowerPoint` is found as itself, and as `power` and `point`. */
function spacedWords(text: string): Word[] {
  const humps = text.split(CAMEL_HUMP);
  return (humps.length > 1 ? [text, ...humps] : humps).map(wordOf);
}

/** Where a script has no spaces, each pair of characters stands for a word, and so does each ideograph. */
function unspacedWords(text: string): Word[] {
  const characters = [...text];
  const singles = characters.filter((each) => characters.length === 1 || /[\u3400-\u9fff]/.test(each));
  return [...singles, ...characters.slice(1).map((each, index) => characters[index] + each)].map(wordOf);
}

function wordsOfRun(run: string): Word[] {
  if (ASCII.test(run)) return spacedWords(run);
  patterns ??= {
    part: new RegExp(`((?:(?!\\p{P})[${UNSPACED}])+)|(?:(?![${UNSPACED}])[\\p{L}\\p{N}\\p{M}])+`, "gu"),
    // Accents, and the vowel points of Hebrew and Arabic, which people leave out as often as not.
    optionalMark: /[\u0300-\u036f]|[\u05b0-\u05c7]|[\u064b-\u0652]|\ufe0f|\u00ad/gu,
  };
  const plain = run.normalize("NFKD").replace(patterns.optionalMark, "").replaceAll("ß", "ss").normalize();
  return [...plain.matchAll(patterns.part)].flatMap(([part, unspaced]) =>
    unspaced ? unspacedWords(part) : spacedWords(part),
  );
}

export function forEachWord(text: string, visit: (word: Word) => void): void {
  if (known.size > MOST_REMEMBERED) known.clear();
  for (const run of text.match(RUN) ?? []) {
    let words = known.get(run);
    if (!words) {
      words = wordsOfRun(run);
      known.set(run, words);
    }
    for (const word of words) visit(word);
  }
}

const knownPieces = new WeakMap<Word, number[]>();

/** A word's runs of four letters. They match across typing slips, compounds, and endings in any language. */
export function piecesOf(word: Word): number[] {
  let pieces = knownPieces.get(word);
  if (!pieces) {
    const padded = ` ${word.stem} `;
    const starts = Array.from({ length: padded.length - PIECE_LENGTH + 1 }, (_, start) => start);
    pieces = [...new Set(starts.map((start) => hash(padded.slice(start, start + PIECE_LENGTH)) | 1))];
    knownPieces.set(word, pieces);
  }
  return pieces;
}
