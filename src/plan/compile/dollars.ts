// `$1` is a command's placeholder. It is also how people write a dollar, and how shell, awk and SQL name their own
// parameters. This tells which from the text around it, and says so where it cannot tell.

/** `text` is surely a sum or a program's own. `money` and `code` may be one, or may be a placeholder. */
export type DollarKind = "placeholder" | "money" | "code" | "text";

export interface Span {
  start: number;
  end: number;
}

/** How much of the line on each side is looked at. */
const NEARBY = 120;

const PERIOD = "(?:hour|hr|day|week|month|mo|year|yr|user|seat|unit|item|request|call)";
/** What follows the first digit of a sum: $1,500, $2.50, $5M, $5+, $5/month, $5 per seat, $5-10, $5 or $20. */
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
/** In a sentence about money these still lead to a thing: "the cost of $1", "Price $1", "for issue #$1", "$$1". */
const BEFORE_THING =
  /(?:\bthe (?:\w+ ){1,2}(?:of|for) |^\W*(?!charge|tip|donate|refund|save|add|budget)[a-z]+ |[$#`"@/])$/i;
const SENTENCE_END = /[.!?;](?:\s|$)/;

/** Code in a line: an awk program, the replacement for a pattern's group, or a query. */
const PROGRAM_BEFORE =
  /\b[gm]?awk\b[^'|]*(?:'[^']*'[^'|]*)?'[^']*$|\{ ?print [^}]*$|\bs\/[^/]*\([^/]*\/[^/]*$|\.replace(?:All)?\([^`]*$|\b(?:WHERE|VALUES|SET)\b[^`]*[=(,<>] ?$/;
const FENCE = /^[ \t]*(`{3,}|~{3,})[ \t]*(\w*).*\n([\s\S]*?)(?:^[ \t]*\1|(?![\s\S]))/gm;
/** The blocks in which people show a command to run or a text to write. In any other, `$1` is the language's own. */
const LANGUAGE_OF_TEMPLATES = /^(?:|sh|bash|zsh|shell|console|text|txt|md|markdown|json|ya?ml)$/i;
/** A script or a shell function has parameters of its own. */
const SHELL_PROGRAM = /^#!|^[ \t]*(?:function [\w-]+|[\w-]+ ?\(\))|\$[#@]|\bcase "?\$1|^[ \t]*shift\b|\bgetopts\b/m;

export class DollarReader {
  readonly #text: string;
  readonly #blocks: (Span & { isProgram: boolean })[];
  readonly #hasAmounts: boolean;
  /** It takes its arguments whole, and speaks of money, so it has less use for a numbered placeholder than for a sum. */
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

  /** Whether no sentence or line ends between the two. */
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
