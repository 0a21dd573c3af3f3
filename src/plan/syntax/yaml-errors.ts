import type { YAMLException } from "js-yaml";
import { MAX_NESTING } from "../limits.ts";

export const TOO_DEEP: string = `The YAML nests more than ${MAX_NESTING} levels deep`;
export const FLATTEN = "Flatten it, or keep the data in a file that a step reads.";

/** Mistakes that come with pasted text. The parser fails on the same line or the next, and cannot say why. */
const PASTED: [pattern: RegExp, message: string, fix: string][] = [
  [/^```/, "A Markdown code fence is not YAML", "Remove the ``` lines."],
  [/^\s*\/[/*]/, "YAML and JSON have no // or /* comments", "Remove it, or start it with #."],
  [/(?<=^ *|^ *-|:)[\u00a0\u2000-\u200b\u202f\u3000]/, "This is not an ordinary space", "Type the space again."],
];

/** Explains why and where the parser failed. The line and the column count from 0. */
export function explain(
  { reason, mark }: YAMLException,
  yaml: string,
): { line: number; column: number; message: string; fix: string } {
  const { line = 0, column = 0 } = mark ?? {};
  if (reason.includes("maxDepth")) return { line, column, message: TOO_DEEP, fix: FLATTEN };
  if (reason.startsWith("tab ")) {
    return { line, column, message: "YAML does not allow tabs as indentation", fix: "Indent with spaces." };
  }
  const lines = yaml.split(/\r\n?|\n/, line + 1);
  for (const near of [line, line - 1, 0]) {
    for (const [pattern, message, fix] of PASTED) {
      const found = lines[near]?.slice(0, 200).search(pattern) ?? -1;
      if (found >= 0) return { line: near, column: found, message, fix };
    }
  }
  const fix = 'Check the indentation, and quote a value that holds ": " or starts with a symbol or a quote.';
  return { line, column, message: `The YAML is not valid: ${reason.slice(0, 200)}`, fix };
}
