import { escape as escapeForUrl } from "node:querystring";

/** One way in which a secret may be printed. */
export interface Form {
  /**
   * Returns every spelling of the character at this index, or undefined past the end. It is lazy because most are never
   * needed.
   */
  spellingsAt(index: number): string[] | undefined;
  /** The number of leading characters to search for before trying a full match. */
  prefix: number;
}

type Speller = (character: string) => string[];

const PLAIN_PREFIX_LENGTH = 16;
const BASE64_PREFIX_LENGTH = 4;
/** A shorter form gets no variant without its first characters, because the rest would match by chance. */
const MIN_WRAPPED_LENGTH = 9;
const MIN_LINE_LENGTH = 16;
const URL_SAFE: Record<string, string> = { "+": "-", "/": "_" };

function escaped(text: string): string {
  return JSON.stringify(text).slice(1, -1);
}

function memoized(make: Speller): Speller {
  const made = new Map<string, string[]>();
  return (character) => {
    const spellings = made.get(character) ?? [...new Set(make(character))];
    made.set(character, spellings);
    return spellings;
  };
}

/**
 * Encoders differ in which characters they escape and in the case of hex digits, so each character is matched
 * independently.
 */
const spellingsOf = memoized((character) => {
  if (/[A-Za-z0-9]/.test(character)) return [character];
  const hex = [Buffer.from(character).toString("hex"), Buffer.from(character, "utf16le").swap16().toString("hex")];
  const [utf8, utf16] = hex.map((digits) => [digits, digits.toUpperCase()]) as [string[], string[]];
  const once = [
    character,
    escaped(character),
    `\\${character}`,
    ...utf16.map((digits) => digits.replace(/..../g, "\\u$&")),
    ...utf8.flatMap((digits) => [digits.replace(/../g, "%$&"), digits.replace(/../g, "%25$&")]),
    ...({ " ": ["+"], "'": ["'\\''"], "\n": ["\r\n", "\\r\\n"] }[character] ?? []),
  ];
  // An agent reports what its tools printed inside JSON of its own.
  return [...once, ...once.map(escaped)];
});

const base64Spellings = memoized((digit) => [...spellingsOf(digit), URL_SAFE[digit] ?? digit]);
const wrappedSpellings = memoized((digit) =>
  ["", "\n", "\r\n", "\\n", "\\r\\n", "\\\\n"].flatMap((wrap) => base64Spellings(digit).map((each) => wrap + each)),
);

function formOf(text: string, prefix: number, inPrefix: Speller, after: Speller = inPrefix): Form {
  const characters = [...text];
  return {
    prefix: Math.min(prefix, characters.length),
    spellingsAt(index) {
      const character = characters[index];
      return character === undefined ? undefined : (index < prefix ? inPrefix : after)(character);
    },
  };
}

/**
 * Allows a line break anywhere except in the prefix. Otherwise any line that ends in the form's first digit would be
 * held back.
 */
function base64Form(digits: string): Form {
  return formOf(digits, BASE64_PREFIX_LENGTH, base64Spellings, wrappedSpellings);
}

/** Base64 packs three bytes together, so the digits depend on how many bytes come before the secret. */
function base64Digits(secret: string): string[] {
  return [0, 1, 2]
    .map((before) => {
      const bytes = Buffer.from("\0".repeat(before) + secret);
      return bytes.toString("base64").slice(Math.ceil((before * 4) / 3), Math.floor((bytes.length * 4) / 3));
    })
    .filter((digits) => digits.length >= BASE64_PREFIX_LENGTH);
}

function base64Forms(secret: string): Form[] {
  // The second form matches when a line break falls inside the first form's prefix.
  return base64Digits(secret)
    .flatMap((own) => (own.length < MIN_WRAPPED_LENGTH ? [own] : [own, own.slice(BASE64_PREFIX_LENGTH - 1)]))
    .map(base64Form);
}

/** The long lines of a secret such as a private key count on their own, since tools indent and number lines. */
function plainTexts(secret: string): string[] {
  const lines = secret.split("\n").map((line) => line.trim());
  return [...new Set([secret, ...lines.filter((line) => line.length >= MIN_LINE_LENGTH)])];
}

export function formsOf(secret: string): Form[] {
  return [...plainTexts(secret).map((text) => formOf(text, PLAIN_PREFIX_LENGTH, spellingsOf)), ...base64Forms(secret)];
}

/** Returns the most likely spelling of each form of a secret. */
export function commonEncodings(secret: string): string[] {
  return [...plainTexts(secret), escaped(secret), escapeForUrl(secret), ...base64Digits(secret)];
}
