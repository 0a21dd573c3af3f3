// Fills a command's text with its arguments.
import { MAX_TEXT_BYTES } from "../limits.ts";
import { type DollarKind, DollarReader, type Span } from "./dollars.ts";

export interface FilledText {
  text: string;
  /** The words of the arguments that no placeholder took. */
  unused: string[];
  /** The placeholders for which there was no word. */
  missing: string[];
  /** The `$n` that may have been meant as placeholders, and were left unfilled. */
  ambiguous: string[];
}

interface Numbered extends Span {
  number: number;
  kind: DollarKind;
}

/**
 * Matches a possible placeholder. As in Claude Code, one backslash escapes it and two do not, and `$ARGUMENTS[0]`
 * counts from 0.
 */
const CANDIDATE = /(?<!\\)\\(\$(?:ARGUMENTS\b|\d))|\$(?:ARGUMENTS\b(?:\[(\d+)\])?|(\d)(?!\d))/g;
/**
 * Matches one argument. Quotes count only around a whole word or an option's value, so that an apostrophe is an
 * ordinary character.
 */
const WORD = /([\w-]+=)?(?:"((?:\\.|[^"\\])*)"|'([^']*)')(?!\S)|(?:\\ |\S)+/g;

function wordsOf(given: string): string[] {
  return [...given.matchAll(WORD)].map(([bare, option = "", doubled, single]) => {
    const quoted = doubled?.replace(/\\(["\\])/g, "$1") ?? single;
    return quoted === undefined ? bare.replaceAll("\\ ", " ") : option + quoted;
  });
}

/**
 * Decides which `$n` are placeholders, and which number the first argument has. `declared` is the number of arguments
 * that `argument-hint` names.
 */
function chooseNumbered(
  all: Numbered[],
  reader: DollarReader,
  { given, declared }: { given: number; declared: number },
): { chosen: Set<Numbered>; first: number } {
  const plain = all.filter(({ kind }) => kind === "placeholder");
  const numbers = new Set(plain.map(({ number }) => number));
  // Claude Code counts from $0 today. It once counted from $1, as OpenCode does.
  const first = numbers.has(0) ? 0 : 1;
  // A `$n` that skips a number, as in "up to $5", is a placeholder only if there is an argument for it.
  let last = first + declared - 1;
  while (numbers.has(last + 1)) last++;
  const isPlaceholder = (each: Numbered, before: Numbered | undefined): boolean => {
    const { number, kind } = each;
    const isDeclared = number >= first && number < first + declared;
    if (kind === "placeholder") return number <= last || number < first + given;
    if (kind === "code") return isDeclared || numbers.has(number);
    if (kind === "text" || numbers.has(number)) return false;
    return isDeclared || (before?.number === number - 1 && reader.areInOneSentence(before, each));
  };
  const chosen: Numbered[] = [];
  for (const each of all) if (isPlaceholder(each, chosen.at(-1))) chosen.push(each);
  return { chosen: new Set(chosen), first };
}

/** Puts the arguments where the text asks for them, or after it if it does not. `hint` is its `argument-hint`. */
export function fillArguments(text: string, given: string | undefined, hint = ""): FilledText {
  const words = wordsOf(given ?? "");
  const reader = new DollarReader(text);
  const numbered = new Map<number, Numbered>();
  for (const { 3: digit, index: start } of text.matchAll(CANDIDATE)) {
    const span = { start, end: start + 2 };
    if (digit) numbered.set(start, { ...span, number: Number(digit), kind: reader.read(span) });
  }
  const declared = hint.match(/\[[^\]]*\]|<[^>]*>/g)?.length ?? 0;
  const { chosen, first } = chooseNumbered([...numbered.values()], reader, { given: words.length, declared });
  const [missing, taken] = [new Set<string>(), new Set<number | "all">()];

  function replacementOf({ 0: whole, 1: escaped, 2: index, index: start }: RegExpExecArray): string {
    const own = numbered.get(start);
    if (escaped || (own && !chosen.has(own))) return escaped ?? whole;
    const place = own ? own.number - first : index === undefined ? "all" : Number(index);
    taken.add(place);
    if (place === "all") return given ?? "";
    if (place >= words.length) missing.add(whole);
    // With no arguments at all, a `$1` stays as it is.
    return words[place] ?? (own && given === undefined ? whole : "");
  }

  let [filled, copied] = ["", 0];
  for (const match of text.matchAll(CANDIDATE)) {
    // Past the limit the prompt is refused anyway, so there is no need to build the rest.
    if (filled.length > MAX_TEXT_BYTES) break;
    filled += text.slice(copied, match.index) + replacementOf(match);
    copied = match.index + match[0].length;
  }
  const isAppended = taken.size === 0 && given !== undefined;
  const isOpen = ({ number }: Numbered): boolean => words[number - first] !== undefined && !taken.has(number - first);
  const ambiguous = [...numbered.values()].filter((each) => each.kind !== "text" && isOpen(each));
  return {
    text: filled + text.slice(copied) + (isAppended ? `\n\n${given}` : ""),
    unused: isAppended || taken.has("all") ? [] : words.filter((_, index) => !taken.has(index)),
    missing: [...missing],
    ambiguous: taken.has("all") ? [] : [...new Set(ambiguous.map(({ number }) => `$${number}`))],
  };
}
