import { type Form, formsOf } from "./forms.ts";

export interface Match {
  start: number;
  /** The end of the longest complete secret that starts here. It equals `start` if there is none. */
  end: number;
  /** The text ended inside a possible secret, which the next chunk may complete. */
  isOpen: boolean;
}

const ESCAPE = String.raw`(?:\x1b|\\u001b)`;
/**
 * Matches an ANSI colour code, which `grep --color` may put in the middle of a secret. It is invisible when the text is
 * shown.
 */
const COLOUR = String.raw`${ESCAPE}(?:\[[\d;:]{0,32}[mK]|\(B)`;
const COLOURS = new RegExp(`(?:${COLOUR}){1,4}`, "y");
/** Matches an incomplete colour code at the end of the text. */
const UNFINISHED = new RegExp(String.raw`(?:${ESCAPE}(?:\[[\d;:]{0,32}|\()?|\\(?:u(?:0(?:01?)?)?)?)$`, "y");
/** The number of characters that colour codes are expected to add to a prefix. */
const COLOUR_REACH = 256;

function patternOf(prefix: string[][]): string {
  const literal = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  return prefix.map((spellings) => `(?:${spellings.map(literal).join("|")})`).join(`(?:${COLOUR}){0,4}`);
}

/** Returns the offsets at which a secret may continue: this one, and the one after any colour codes. */
function pastColours(text: string, offset: number, match: Match): number[] {
  if (text[offset] !== "\x1b" && text[offset] !== "\\") return [offset];
  COLOURS.lastIndex = offset;
  const end = COLOURS.test(text) ? COLOURS.lastIndex : offset;
  UNFINISHED.lastIndex = end;
  match.isOpen ||= UNFINISHED.test(text);
  return [offset, end];
}

/**
 * Matches one form against the text. One spelling may begin another, as `%` begins `%25`, so all possible offsets are
 * tracked.
 */
function follow({ spellingsAt }: Form, text: string, match: Match): void {
  let offsets = [match.start];
  for (let index = 0, spellings = spellingsAt(0); spellings; spellings = spellingsAt(++index)) {
    const next: number[] = [];
    for (const offset of index === 0 ? offsets : offsets.flatMap((each) => pastColours(text, each, match))) {
      for (const spelling of spellings) {
        const end = offset + spelling.length;
        if (end > text.length) match.isOpen ||= spelling.startsWith(text.slice(offset));
        else if (text.startsWith(spelling, offset) && !next.includes(end)) next.push(end);
      }
    }
    if (next.length === 0) return;
    offsets = next;
  }
  match.end = Math.max(match.end, ...offsets);
}

/**
 * Finds every form of the given secrets. One regular expression of their prefixes skips the text in which none begins.
 */
export class Finder {
  readonly #byFirst = new Map<string | undefined, Form[]>();
  readonly #prefixes: RegExp;
  /**
   * The length of the longest prefix. Within this distance of the end of a text, the expression may miss a truncated
   * prefix.
   */
  readonly #reach: number;

  /** There must be at least one secret, and none may be empty. */
  constructor(secrets: string[]) {
    const forms = secrets.flatMap(formsOf);
    for (const form of forms) {
      for (const first of new Set(form.spellingsAt(0)?.map((spelling) => spelling[0]))) {
        this.#byFirst.set(first, [...(this.#byFirst.get(first) ?? []), form]);
      }
    }
    const prefixes = forms.map(({ spellingsAt, prefix }) =>
      Array.from({ length: prefix }, (_, at) => spellingsAt(at) ?? []),
    );
    const longest = (spellings: string[]): number => Math.max(...spellings.map(({ length }) => length));
    this.#prefixes = new RegExp(prefixes.map(patternOf).join("|"), "g");
    this.#reach =
      COLOUR_REACH +
      Math.max(...prefixes.map((prefix) => prefix.reduce((sum, spellings) => sum + longest(spellings), 0)));
  }

  /** Returns the first match, complete or open, that starts at or after `from`. */
  next(text: string, from: number): Match | undefined {
    const near = text.length - this.#reach;
    for (let start = from; start < text.length; start++) {
      if (start < near) {
        this.#prefixes.lastIndex = start;
        start = Math.min(this.#prefixes.exec(text)?.index ?? near, near);
      }
      const match = { start, end: start, isOpen: false };
      for (const form of this.#byFirst.get(text[start]) ?? []) follow(form, text, match);
      if (match.isOpen || match.end > start) return match;
    }
    return undefined;
  }
}
