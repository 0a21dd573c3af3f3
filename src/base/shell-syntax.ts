// Reads just enough of a POSIX shell script to say where each of its pipelines lies.

/** The commands of a pipeline. `program` is empty for a compound command, and has no folder. */
export type Pipeline = { start: number; end: number; program: string }[];

const BLANKS = /(?:[ \t]|\\\n)*(?:#.*)?/y;
const OPERATOR = /;;|&&|\|\||[;&|()\n]/y;
const REDIRECTION = /\d*(<<-?|<&|>&|<>|>>|>\||[<>])/y;
const RESERVED = /(?:[{}!]|if|then|elif|else|fi|while|until|for|do|done|case|in|esac)(?=[\s;&|()<>]|$)/y;
const WORD_END = /[ \t\n;&|()<>]/;
const SEPARATORS = [";", "&", "&&", "||", "\n", "!", "then", "elif", "else", "do"];
const CLOSERS: Record<string, string> = { "(": ")", "{": "}", if: "fi", while: "done", until: "done" };
/** Matches the words that may come before a command's program. */
const PREFIX = /^(\w+=.*|command|sudo|env|exec)$/s;
const MAX_NESTING = 200;

class Reader {
  readonly pipelines: Pipeline[] = [];
  readonly #text: string;
  readonly #suspect: RegExp;
  #at = 0;
  #depth = 0;
  /** The here-documents whose bodies follow the next newline. */
  #documents: { end: string; stripsTabs: boolean }[] = [];

  constructor(text: string, suspect: RegExp) {
    this.#text = text;
    this.#suspect = suspect;
  }

  /** Reads commands up to one of these tokens, and returns that token. The empty token is the end of the text. */
  list(...closers: string[]): string {
    if (++this.#depth > MAX_NESTING) throw new SyntaxError("it nests too deeply");
    for (let token = this.#peek(); ; token = this.#peek()) {
      if (token !== undefined && closers.includes(token)) {
        this.#take(token);
        this.#depth--;
        return token;
      }
      if (token !== undefined && SEPARATORS.includes(token)) this.#take(token);
      else this.#pipeline();
    }
  }

  #match(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = this.#at;
    return pattern.exec(this.#text);
  }

  /** Skips blanks and a comment, and returns the operator or reserved word that follows, if any. */
  #peek(): string | undefined {
    this.#at += this.#match(BLANKS)?.[0].length ?? 0;
    return this.#at >= this.#text.length ? "" : (this.#match(OPERATOR) ?? this.#match(RESERVED))?.[0];
  }

  #take(token: string): void {
    this.#at += token.length;
    if (token !== "\n") return;
    for (const { end, stripsTabs } of this.#documents.splice(0)) {
      for (let line: string | undefined; line !== end && this.#at < this.#text.length; ) {
        const [whole = ""] = this.#match(/[^\n]*\n?/y) ?? [];
        this.#at += whole.length;
        line = whole.replace(stripsTabs ? /^\t+|\n$/g : /\n$/, "");
      }
    }
  }

  #expect(token: string): void {
    if (this.#peek() !== token) throw new SyntaxError(`it lacks a "${token}"`);
    this.#take(token);
  }

  #skipLines(): void {
    while (this.#peek() === "\n") this.#take("\n");
  }

  #pipeline(): void {
    const commands = [this.#command()];
    while (this.#peek() === "|") {
      this.#take("|");
      this.#skipLines();
      commands.push(this.#command());
    }
    if (commands.length > 1) this.pipelines.push(commands);
  }

  #command(): Pipeline[number] {
    const token = this.#peek();
    const start = this.#at;
    if (token !== undefined) this.#compound(token);
    let end = this.#at;
    const words: string[] = [];
    while (this.#peek() !== "" && !this.#match(OPERATOR)) {
      if (!this.#redirection()) words.push(this.#word());
      end = this.#at;
    }
    if (words.length === 1 && this.#peek() === "(") {
      // This is a function definition.
      this.#take("(");
      this.#expect(")");
      this.#skipLines();
      return { start, end: this.#command().end, program: "" };
    }
    const program = words.find((word) => !PREFIX.test(word)) ?? "";
    return { start, end, program: program.replace(/["'\\]|^.*\//g, "") };
  }

  #compound(token: string): void {
    this.#take(token);
    if (Object.hasOwn(CLOSERS, token)) this.list(CLOSERS[token] as string);
    else if (token === "case") this.#cases();
    else if (token === "for") {
      this.#word();
      this.#skipLines();
      if (this.#peek() === "in") while (this.#peek() !== "" && !this.#match(OPERATOR)) this.#word();
      this.list("done");
    } else throw new SyntaxError(token === "" ? "it ends too soon" : `it has an unexpected "${token.trim()}"`);
  }

  #cases(): void {
    this.#word();
    this.#skipLines();
    this.#expect("in");
    for (this.#skipLines(); this.#peek() !== "esac"; this.#skipLines()) {
      if (this.#peek() === "(") this.#take("(");
      for (this.#word(); this.#peek() === "|"; this.#word()) this.#take("|");
      this.#expect(")");
      if (this.list(";;", "esac") === "esac") return;
    }
    this.#take("esac");
  }

  #redirection(): boolean {
    const [whole, operator = ""] = this.#match(REDIRECTION) ?? [];
    if (whole === undefined) return false;
    this.#at += whole.length;
    const target = this.#word();
    if (operator.startsWith("<<"))
      this.#documents.push({ end: target.replace(/["'\\]/g, ""), stripsTabs: operator === "<<-" });
    return true;
  }

  #word(): string {
    this.#peek();
    const start = this.#at;
    while (this.#at < this.#text.length && !WORD_END.test(this.#text[this.#at] as string)) this.#piece(false);
    if (this.#at === start) throw new SyntaxError("it lacks a word");
    return this.#text.slice(start, this.#at);
  }

  /** Reads one character, quotation or expansion. */
  #piece(isQuoted: boolean): void {
    const [opener = ""] = this.#match(/\$\(\(|\$[({]|\\?[\s\S]/y) ?? [];
    if (opener === "") throw new SyntaxError("a quotation or a bracket in it is never closed");
    this.#at += opener.length;
    if (opener === "$(") this.list(")");
    else if (opener === "$((") this.#arithmetic();
    else if (opener === "${") this.#piecesUntil("}", isQuoted);
    else if (opener === '"') this.#piecesUntil('"', true);
    else if (opener === "'" && !isQuoted) this.#rawUntil(/[^']*'/y);
    else if (opener === "`" && this.#suspect.test(this.#rawUntil(/(?:[^`\\]|\\[\s\S])*`/y)))
      throw new SyntaxError("the pipeline is inside backticks");
  }

  #piecesUntil(closer: string, isQuoted: boolean): void {
    if (++this.#depth > MAX_NESTING) throw new SyntaxError("it nests too deeply");
    while (this.#text[this.#at] !== closer) this.#piece(isQuoted);
    this.#at++;
    this.#depth--;
  }

  #rawUntil(rest: RegExp): string {
    const [text] = this.#match(rest) ?? [];
    if (text === undefined) throw new SyntaxError("a quotation in it is never closed");
    this.#at += text.length;
    return text;
  }

  #arithmetic(): void {
    for (let open = 2; open > 0; ) open += this.#rawUntil(/[^()]*[()]/y).endsWith("(") ? 1 : -1;
  }
}

/**
 * Finds the pipelines in a script. If it cannot parse the script, it throws a SyntaxError whose message is a clause
 * that says why. Text in backticks is not parsed, so it is an error too if it matches `suspect`.
 */
export function pipelinesIn(script: string, suspect: RegExp): Pipeline[] {
  const reader = new Reader(script, suspect);
  reader.list("");
  return reader.pipelines;
}
