// Parses the dotenv format. The `dotenv` package drops a line that it cannot read, keeps an unclosed quote as part of
// the value, and takes quadratic time on blank lines. For a well-formed file, this gives the same values.

export interface Dotenv {
  /** A malformed line still yields its apparent value, so that a secret in it can be redacted. */
  variables: Map<string, string>;
  /** No problem quotes the file's text, which may be secret. */
  problems: { line: number; problem: string }[];
}

interface Value {
  value: string;
  problem?: string;
  /** The end of the value's last line, if it has several. */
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

/** Returns the value whose quote opens at `start`, if the next such quote ends a line. */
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

/** Reads a value that runs up to a comment. Quotes at both ends are removed, as in `"{"a":1}"`. */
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
