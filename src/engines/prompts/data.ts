import type { Json } from "../../base/json.ts";

const LONGEST_INLINE_STRING = 80;
const PLACEHOLDER = /^<text \d+>$/;

/** The fence is longer than any run of backticks in the text, so the text cannot close it. */
export function fenced(language: string, text: string): string {
  let longest = 2;
  for (const [run] of text.matchAll(/`{3,}/g)) longest = Math.max(longest, run.length);
  const fence = "`".repeat(longest + 1);
  return `${fence}${language}\n${text}\n${fence}\n\n`;
}

/**
 * Formats a value under a heading without loss: a string as text, and anything else as JSON. A long string of several
 * lines is hard to read in JSON, so it is replaced by a placeholder and follows as text.
 */
export function dataSection(heading: string, value: Json): string {
  if (typeof value === "string") return `# ${heading}\n\n${fenced("text", value)}`;
  const texts: string[] = [];
  const json = JSON.stringify(value, (_key, part: Json) =>
    typeof part === "string" && standsApart(part) ? `<text ${texts.push(part)}>` : part,
  );
  const blocks = texts.map((text, index) => `"<text ${index + 1}>" above stands for:\n\n${fenced("text", text)}`);
  return `# ${heading}\n\n${fenced("json", json)}${blocks.join("")}`;
}

/** A string that looks like a placeholder gets one too, or the two could not be told apart. */
function standsApart(text: string): boolean {
  return text.length > LONGEST_INLINE_STRING ? text.includes("\n") : PLACEHOLDER.test(text);
}
