// `$1` is a command's placeholder. It is also an amount of money, and a parameter in shell, awk and SQL. This module
// tells them apart by the surrounding text, and says when it cannot.

/**
 * `text` is certainly an amount or a program's own parameter. `money` and `code` are ambiguous: either may still be a
 * placeholder.
 */
export type DollarKind = "placeholder" | "money" | "code" | "text";

export interface Span {
  start: number;
  end: number;
}

/** The number of characters to examine on each side, within the line. */
const NEARBY = 120;

const PERIOD = "(?:hour|hr|day|week|month|mo|year|yr|user|seat|unit|item|request|call)";
/** Matches what follows the first digit of a sum: $1,500, $2.50, $5M, $5+, $5/month, $5 per seat, $5-10, $5 or $20. */
const AMOUNT_AFTER = new RegExp(
  `^(?:[.,]\\d|(?:k|m|mm|b|bn|t)\\b|\\+(?!\\S)|/(?:${PERIOD}|1?[km]|gb)\\b| (?:per|an?|/) ${PERIOD}\\b` +
    "| (?:thousand|million|billion|trillion|dollars?|usd)\\b|[-–]\\d|(?:(?: ?[-–] ?|, |,? (?:to|or|and) )\\$\\d)+[.,]?\\d)",
  "i",
);
const AMOUNT_BEFORE = /(?:\b(?:costs|costing|worth|pays?|paid|spends?|spent|priced at) |\bUS|[~≈] ?)$/i;
const OFTEN_AFTER_AMOUNT = /^(?: (?:each|apiece|off|per|extra|more|less|bills?|coins?|monthly|daily)\b| ?[-–] ?\$\d)/i;
const OFTEN_BEFORE_AMOUNT = /(?:\ban? |\bfor (?:only|just) |\$\d ?[-–] ?)$/i;
const ANY_AMOUNT = /\$\d(?:\d|[.,]\d|[km]\b|\/mo)/i;
const MONEY_WORD =
  /\b(?:costs?|pric(?:e[sd]?|ing)|budgets?|fees?|charge[sd]?|pay(?:ments?)?|spend(?:ing)?|revenue|dollars?|cheap\w*|refunds?|discounts?|savings?|buy|sells?|sold|tips?|donat\w+|earns?|owes?|coupons?|subscriptions?|billed|cents?)\b/i;
/**
 * Matches text that introduces a thing and not an amount, even in a sentence about money: "the cost of $1", "Price $1",
 * "for issue #$1", "$$1".
 */
const BEFORE_THING =
  /(?:\bthe (?:\w+ ){1,2}(?:of|for) |^\W*(?!charge|tip|donate|refund|save|add|budget)[a-z]+ |[$#`"@/])$/i;
const SENTENCE_END = /[.!?;](?:\s|$)/;

/** Matches inline code: an awk program, the replacement for a pattern's group, or a query. */
const PROGRAM_BEFORE =
  /\b[gm]?awk\b[^'|]*(?:'[^']*'[^'|]*)?'[^']*$|\{ ?print [^}]*$|\bs\/[^/]*\([^/]*\/[^/]*$|\.replace(?:All)?\([^`]*$|\b(?:WHERE|VALUES|SET)\b[^`]*[=(,<>] ?$/;
const FENCE = /^[ \t]*(`{3,}|~{3,})[ \t]*(\w*).*\n([\s\S]*?)(?:^[ \t]*\1|(?![\s\S]))/gm;
/**
 * Matches the languages of code blocks that show a command to run or a text to write. In any other block, `$1` belongs
 * to the language.
 */
const LANGUAGE_OF_TEMPLATES = /^(?:|sh|bash|zsh|shell|console|text|txt|md|markdown|json|ya?ml)$/i;
/** A script or a shell function has parameters of its own. */
const SHELL_PROGRAM = /^#!|^[ \t]*(?:function [\w-]+|[\w-]+ ?\(\))|\$[#@]|\bcase "?\$1|^[ \t]*shift\b|\bgetopts\b/m;

export class DollarReader {
  readonly #text: string;
  readonly #blocks: (Span & { isProgram: boolean })[];
  readonly #hasAmounts: boolean;
  /**
   * True if the text uses `$ARGUMENTS` and mentions money. A `$1` in it is then more likely an amount than a
   * placeholder.
   */
  readonly #expectsSums: boolean;

  constructor(text: string) {
    this.#text = text;
    this.#blocks = [...text.matchAll(FENCE)].map(({ 0: whole, 2: language = "", 3: code = "", index: start }) => ({
      start,
      end: start + whole.length,
      isProgram: !LANGUAGE_OF_TEMPLATES.test(language) || SHELL_PROGRAM.test(code),
    }));
    this.#hasAmounts = ANY_AMOUNT.test(text);
    this.#expectsSums = /(?<!\\)\$ARGUMENTS\b/.test(text) && (this.#hasAmounts || MONEY_WORD.test(text));
  }

  read({ start, end }: Span): DollarKind {
    const before = this.#text
      .slice(Math.max(0, start - NEARBY), start)
      .split("\n")
      .at(-1) as string;
    const after = this.#text.slice(end, end + NEARBY).split("\n")[0] as string;
    if (AMOUNT_AFTER.test(after) || AMOUNT_BEFORE.test(before) || PROGRAM_BEFORE.test(before)) return "text";
    const block = this.#blocks.find((each) => each.start <= start && start < each.end);
    if (block?.isProgram) return "text";
    if (this.#mayBeSum(before, after)) return "money";
    return block ? "code" : "placeholder";
  }

  /** Returns whether no sentence or line ends between the two. */
  areInOneSentence(first: Span, second: Span): boolean {
    const between = this.#text.slice(first.end, Math.min(second.start, first.end + NEARBY));
    return between.length === second.start - first.end && !between.includes("\n") && !SENTENCE_END.test(between);
  }

  #mayBeSum(lineBefore: string, lineAfter: string): boolean {
    const before = lineBefore.split(SENTENCE_END).at(-1) as string;
    const after = lineAfter.split(SENTENCE_END)[0] as string;
    if (OFTEN_BEFORE_AMOUNT.test(before) || OFTEN_AFTER_AMOUNT.test(after)) return true;
    if (BEFORE_THING.test(before)) return false;
    const isInTable = /\| *$/.test(before) && (this.#hasAmounts || MONEY_WORD.test(this.#text));
    return (
      isInTable || this.#expectsSums || MONEY_WORD.test(`${before} ${after}`) || ANY_AMOUNT.test(`${before} ${after}`)
    );
  }
}
