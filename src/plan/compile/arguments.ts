// Fills a command's text with its arguments. `$1` is also how people write a dollar, and how shell, awk and SQL name
// their own parameters, so the text around each one decides whether it is a placeholder.
import { MAX_TEXT_BYTES } from "../limits.ts";

export interface Filled {
  text: string;
  /** The words of the arguments that no placeholder took. */
  unused: string[];
}

interface Placeholder {
  start: number;
  end: number;
  /** Which word it takes, from 1. Without one, it takes all of the arguments. */
  position: number | undefined;
}

/** After a backslash it is text. `$ARGUMENTS[0]` counts from 0, as in Claude Code. */
const CANDIDATE = /(?<!\\)\$(?:ARGUMENTS\b(?:\[(\d+)\])?|([1-9])(?!\d))/g;
/** How much of the line on each side of a candidate is looked at. */
const NEARBY = 80;

const PERIOD = "(?:hour|hr|day|week|month|mo|year|yr|user|seat)";
/** What follows the first digit of a sum: $1,500, $2.50, $5M, $5+, $5/month, $5 per seat, $5-10, $5 or $20. */
const AMOUNT_AFTER = new RegExp(
  `^(?:[.,]\\d|(?:k|m|mm|b|bn|t)\\b|\\+(?!\\S)|/(?:${PERIOD}|1?[km]|gb)\\b| (?:per|an?|/) ${PERIOD}\\b` +
    "| (?:thousand|million|billion|trillion|dollars?|usd)\\b|[-–]\\d|(?:(?: ?[-–] ?|, |,? (?:to|or|and) )\\$\\d)+[.,]?\\d)",
  "i",
);
const AMOUNT_BEFORE = /(?:\b(?:costs|costing|worth|pays?|paid|spends?|spent|priced at) |\bUS|[~≈] ?)$/i;
/** These lead to a sum only on a line about money, as in "keep the cost under $1". */
const LIMIT_BEFORE = /\b(?:under|below|over|above|at (?:most|least)|up to|(?:less|more) than|exceeds?|only|just|is) $/i;
const ANY_AMOUNT = /\$\d(?:\d|[.,]\d)/;
const MONEY_WORD = /\b(?:cost|pric|budget|fees?\b|charg|pay|spend|revenue|dollar|cheap|refund|discount|sav(?:e|ing))/i;

const AWK_PROGRAM_BEFORE = /\b[gm]?awk\b[^'|]*(?:'[^']*'[^'|]*)?'[^']*$/;
const FENCE = /^[ \t]*(`{3,}|~{3,})[ \t]*(\w*).*\n([\s\S]*?)(?:^[ \t]*\1|(?![\s\S]))/gm;
/** In these languages `$1` is a query's parameter or a pattern's group. */
const LANGUAGE_WITH_DOLLARS =
  /^(?:\w*sql|postgres|awk|jsx?|javascript|tsx?|typescript|go|py|python|rb|ruby|php|perl|rust|java|nginx)$/i;
/** A script or a shell function has parameters of its own. */
const SHELL_PROGRAM = /^#!|^[ \t]*(?:function [\w-]+|[\w-]+ ?\(\))\s*\{/m;

/** The fenced blocks of code in which `$1` belongs to the code. */
function programsIn(text: string): [start: number, end: number][] {
  return [...text.matchAll(FENCE)]
    .filter(([, , language = "", code = ""]) => LANGUAGE_WITH_DOLLARS.test(language) || SHELL_PROGRAM.test(code))
    .map((block) => [block.index, block.index + block[0].length]);
}

function around(text: string, { start, end }: Placeholder): { before: string; after: string } {
  const before = text.slice(Math.max(0, start - NEARBY), start);
  return {
    before: before.slice(before.lastIndexOf("\n") + 1),
    after: text.slice(end, end + NEARBY).replace(/\n.*/s, ""),
  };
}

/** `declared` is the number of arguments that the command's `argument-hint` names. */
function placeholdersIn(text: string, given: number, declared: number): Placeholder[] {
  const certain: Placeholder[] = [];
  const numbered: Placeholder[] = [];
  for (const { 0: whole, 1: index, 2: digit, index: start } of text.matchAll(CANDIDATE)) {
    const position = digit ? Number(digit) : index ? Number(index) + 1 : undefined;
    (digit ? numbered : certain).push({ start, end: start + whole.length, position });
  }
  const programs = programsIn(text);
  const plausible = numbered.filter((each) => {
    const { before, after } = around(text, each);
    if (AMOUNT_AFTER.test(after) || AMOUNT_BEFORE.test(before) || AWK_PROGRAM_BEFORE.test(before)) return false;
    if ((each.position as number) > declared && LIMIT_BEFORE.test(before) && MONEY_WORD.test(before + after))
      return false;
    return !programs.some(([start, end]) => start <= each.start && each.start < end);
  });
  // Placeholders count up from $1. One that skips a number, as in "a budget of $5", needs more to speak for it.
  let unbroken = declared;
  while (plausible.some(({ position }) => position === unbroken + 1)) unbroken++;
  const hasAmounts = ANY_AMOUNT.test(text);
  const real = plausible.filter((each) => {
    const { position = 0 } = each;
    const { before, after } = around(text, each);
    return position <= unbroken || (position <= given && !hasAmounts && !MONEY_WORD.test(before + after));
  });
  return [...certain, ...real].sort((a, b) => a.start - b.start);
}

/** Puts the arguments where the text asks for them, or after it if it does not. `hint` is its `argument-hint`. */
export function fillArguments(text: string, given: string | undefined, hint = ""): Filled {
  const words = given?.match(/\S+/g) ?? [];
  const declared = hint.match(/\[[^\]]*\]|<[^>]*>/g)?.length ?? 0;
  // With no arguments at all, a `$1` stays as it is.
  const placeholders = placeholdersIn(text, words.length, declared).filter(
    ({ start }) => given !== undefined || text.startsWith("$ARGUMENTS", start),
  );
  if (placeholders.length === 0) return { text: given === undefined ? text : `${text}\n\n${given}`, unused: [] };
  let [filled, copied] = ["", 0];
  for (const { start, end, position } of placeholders) {
    // Past the limit the prompt is refused anyway, so there is no need to build the rest.
    if (filled.length > MAX_TEXT_BYTES) break;
    filled += text.slice(copied, start) + ((position === undefined ? given : words[position - 1]) ?? "");
    copied = end;
  }
  const taken = new Set(placeholders.map(({ position }) => position));
  const unused = taken.has(undefined) ? [] : words.filter((_, index) => !taken.has(index + 1));
  return { text: filled + text.slice(copied), unused };
}
