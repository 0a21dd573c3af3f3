// The dotenv format. The usual parser drops a line that it cannot read, keeps a quote that is never closed as part of the
// value, and takes quadratic time on blank lines. Where it reads a file cleanly, this gives the same values.

export interface Dotenv {
  /** A flawed line still gives what it seems to hold, so that a secret in it can be kept out of sight. */
  variables: Map<string, string>;
  /** None of them quotes the text. */
  problems: { line: number; problem: string }[];
}

interface Value {
  value: string;
  problem?: string;
  /** Where its last line ends, if it has several. */
  end?: number;
}

const NAME = /^\s*(?:export\s+)?([\w.-]+)(?:\s*=|:\s)/;
const ONLY_COMMENT = /^\s*(#|$)/;
const CUT_SHORT = "has a # that would cut its value short. Put the value in quotes, or a space before a comment";
const UNCLOSED = "opens a quote that does not close at the end of the value. Close it, or put all in other quotes";
const CURLY = "has curly quotes, which would be part of the value. Type straight ones";

function lineEnd(text: string, from: number): number {
  const end = text.indexOf("\n", from);
  return end < 0 ? text.length : end;
}

function unquote(quoted: string): string {
  const inner = quoted.slice(1, -1);
  return quoted.startsWith('"') ? inner.replaceAll("\\n", "\n").replaceAll("\\r", "\r") : inner;
}

/** The value whose quote opens at `start`, if the next such quote ends a line. */
function quotedValue(text: string, start: number): Value | undefined {
  const mark = text.charAt(start);
  let close = text.indexOf(mark, start + 1);
  while (close >= 0 && text[close - 1] === "\\") close = text.indexOf(mark, close + 1);
  if (close < 0) return undefined;
  const end = lineEnd(text, close);
  return ONLY_COMMENT.test(text.slice(close + 1, end))
    ? { value: unquote(text.slice(start, close + 1)), end }
    : undefined;
}

/** A value that runs up to a comment. Quotes at both of its ends come off, as in `"{"a":1}"`. */
function lineValue(written: string): Value {
  const [before = ""] = written.split("#", 1);
  const value = before.trim();
  const mark = /^["'`]/.exec(value)?.[0];
  if (mark) {
    const isClosed = value.length > 1 && value.endsWith(mark) && !written.includes(mark, before.length);
    return isClosed ? { value: unquote(value) } : { value, problem: UNCLOSED };
  }
  if (/^[“‘„].*[”’“]$/s.test(value)) return { value, problem: CURLY };
  return before !== written && !/\s$/.test(before) ? { value, problem: CUT_SHORT } : { value };
}

function readValue(text: string, start: number, end: number): Value {
  const written = text.slice(start, end);
  const opening = /^\s*["'`]/.exec(written)?.[0];
  return (opening && quotedValue(text, start + opening.length - 1)) || lineValue(written);
}

export function parseDotenv(given: string): Dotenv {
  const text = given.replace(/\r\n?/g, "\n");
  const { variables, problems }: Dotenv = { variables: new Map(), problems: [] };
  for (let start = 0, line = 1; start < text.length; ) {
    let end = lineEnd(text, start);
    const first = text.slice(start, end);
    const [lead, name] = NAME.exec(first) ?? [];
    if (lead && name) {
      const read = readValue(text, start + lead.length, end);
      variables.set(name, read.value);
      if (read.problem) problems.push({ line, problem: read.problem });
      end = read.end ?? end;
    } else if (!ONLY_COMMENT.test(first)) problems.push({ line, problem: "is not NAME=value" });
    line += text.slice(start, end).split("\n").length;
    start = end + 1;
  }
  return { variables, problems };
}
