// Turns text into terms. A term is a 32-bit hash, so the index needs no dictionary. It is even for a word and odd for
// an n-gram.
import { stem } from "porter2";
import { STOP_WORDS } from "./stop-words.ts";
import { forEachToken } from "./tokens.ts";

export interface Word {
  term: number;
  stem: string;
  isStop: boolean;
  /** `ngramsOf` caches its result here. */
  ngrams: number[] | undefined;
}

const NGRAM_LENGTH = 4;
const MAX_WORD_LENGTH = 64;
const MAX_REMEMBERED = 200_000;
const SLOT_BITS = 17;
/** This marks a stop word in the cache. It is odd, so no word's term equals it. */
const STOPPED = 1;
const UNSPACED = "\\p{scx=Han}\\p{scx=Hira}\\p{scx=Kana}\\p{sc=Hang}\\p{sc=Thai}\\p{sc=Laoo}\\p{sc=Khmr}\\p{sc=Mymr}";
const ASCII = /^[ -~]*$/;
const CAMEL_HUMP = /(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})/;

const known = new Map<string, Word[]>();
/** A cache with three numbers per slot: the two hashes of the last one-word token in that slot, and its term. */
let recent: Int32Array | undefined;
let patterns: { part: RegExp; optionalMark: RegExp } | undefined;

/** Computes FNV-1a, and mixes the high bits into the low ones. */
function hash(text: string): number {
  let value = 0x811c9dc5;
  for (let index = 0; index < text.length; index++) value = Math.imul(value ^ text.charCodeAt(index), 0x01000193);
  return value ^ (value >>> 15);
}

export function isNgram(term: number): boolean {
  return (term & 1) === 1;
}

function wordOf(text: string): Word {
  const lower = text.slice(0, MAX_WORD_LENGTH).toLowerCase();
  const root = stem(lower);
  return { term: hash(root) & ~1, stem: root, isStop: STOP_WORDS.has(lower), ngrams: undefined };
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

function wordsOfToken(token: string): Word[] {
  // The Unicode patterns are several times slower, so they run only on tokens that need them.
  if (ASCII.test(token)) return spacedWords(token);
  patterns ??= {
    part: new RegExp(`((?:(?!\\p{P})[${UNSPACED}])+)|(?:(?![${UNSPACED}])[\\p{L}\\p{N}\\p{M}])+`, "gu"),
    // Matches accents and the vowel points of Hebrew and Arabic, which people often leave out.
    optionalMark: /[\u0300-\u036f]|[\u05b0-\u05c7]|[\u064b-\u0652]|\ufe0f|\u00ad/gu,
  };
  const plain = token.normalize("NFKD").replace(patterns.optionalMark, "").replaceAll("ß", "ss").normalize();
  return [...plain.matchAll(patterns.part)].flatMap(([part, unspaced]) =>
    unspaced ? unspacedWords(part) : spacedWords(part),
  );
}

function knownWords(token: string): Word[] {
  let words = known.get(token);
  if (!words) {
    if (known.size > MAX_REMEMBERED) known.clear();
    words = wordsOfToken(token);
    known.set(token, words);
  }
  return words;
}

export function forEachWord(text: string, visit: (word: Word) => void): void {
  forEachToken(text, (start, end) => {
    for (const word of knownWords(text.slice(start, end))) visit(word);
  });
}

/**
 * Visits the terms of all but the stop words. It is for long texts, because a word that was seen before allocates no
 * string.
 */
export function forEachTerm(text: string, visit: (term: number) => void): void {
  recent ??= new Int32Array(3 << SLOT_BITS);
  const slots = recent;
  forEachToken(text, (start, end, first, second) => {
    const slot = 3 * (Math.imul(first, 0x9e3779b1) >>> (32 - SLOT_BITS));
    if (slots[slot] === first && slots[slot + 1] === second) {
      if (slots[slot + 2] !== STOPPED) visit(slots[slot + 2] as number);
      return;
    }
    const words = knownWords(text.slice(start, end));
    for (const { term, isStop } of words) {
      if (!isStop) visit(term);
      if (words.length === 1) slots.set([first, second, isStop ? STOPPED : term], slot);
    }
  });
}

/**
 * Returns the terms of a word's four-letter n-grams. They match despite typos, compounds and endings, in any language.
 */
export function ngramsOf(word: Word): number[] {
  if (!word.ngrams) {
    const padded = ` ${word.stem} `;
    const ngrams = new Set<number>();
    for (let end = NGRAM_LENGTH; end <= padded.length; end++)
      ngrams.add(hash(padded.slice(end - NGRAM_LENGTH, end)) | 1);
    word.ngrams = [...ngrams];
  }
  return word.ngrams;
}
