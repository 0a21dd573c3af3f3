// A token is a sequence of ASCII letters, digits and non-ASCII characters. Indexing spends most of its time here, and a
// loop that hashes as it goes is faster than a regular expression and a lookup of each match.

/** Matches the end of a name such as C++ or F#. */
const LANGUAGE_MARK = /(?<=\b[A-Za-z])(?:\+\+|#)/y;
const PLUS = 0x2b;
const SHARP = 0x23;

function isInToken(code: number): boolean {
  return (
    (code >= 0x61 && code <= 0x7a) || (code >= 0x41 && code <= 0x5a) || (code >= 0x30 && code <= 0x39) || code > 0x7f
  );
}

/** `first` and `second` are two hashes of the token, which together identify it. */
export function forEachToken(
  text: string,
  visit: (start: number, end: number, first: number, second: number) => void,
): void {
  const { length } = text;
  for (let start = 0; start < length; start++) {
    let code = text.charCodeAt(start);
    if (!isInToken(code)) continue;
    let end = start;
    let first = 0x811c9dc5 | 0;
    let second = 1;
    do {
      first = Math.imul(first ^ code, 0x01000193);
      second = Math.imul(second + code, 0x5bd1e995) ^ (second >>> 13);
      code = ++end < length ? text.charCodeAt(end) : 0;
    } while (isInToken(code));
    if (code === PLUS || code === SHARP) {
      LANGUAGE_MARK.lastIndex = end;
      if (LANGUAGE_MARK.test(text)) end = LANGUAGE_MARK.lastIndex;
    }
    visit(start, end, first, (second + end - start) | 0);
    start = end - 1;
  }
}
