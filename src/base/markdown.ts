// Escapes untrusted text for GitHub's Markdown, so that it cannot form a link, an image, HTML or a mention.

/** GitHub finds mentions and references after it has undone escapes, so only an invisible character stops them. */
const WORD_JOINER = "&#8288;";
const CONTROLS = /(?![\n\t])\p{Cc}/gu;

function longestTicks(text: string): number {
  return (text.match(/`+/g) ?? []).reduce((most, { length }) => Math.max(most, length), 0);
}

function escaped(text: string): string {
  return text
    .replace(/[\\`*_[\]<>|~&$!#]|^[-+=]|(?<=^\d+)[.)]/g, "\\$&")
    .replace(/[@#]|:(?=\/\/)|\bwww(?=\.)|\bGH(?=-\d)/gi, `$&${WORD_JOINER}`);
}

function oneLine(text: string): string {
  return text.replace(CONTROLS, "").replace(/\s+/g, " ").trim();
}

/** Escapes text as a single line, which is safe in a table cell. */
export function plain(text: string): string {
  return escaped(oneLine(text));
}

export function code(text: string): string {
  const ticks = "`".repeat(longestTicks(text) + 1);
  return `${ticks}${text.includes("`") ? ` ${oneLine(text)} ` : oneLine(text)}${ticks}`;
}

/** Escapes paragraphs, so that only `code spans` keep their meaning. */
export function prose(text: string): string {
  const line = (given: string): string =>
    oneLine(given)
      .split(/(?<!`)(`[^`]+`)(?!`)/)
      .map((part, index) => (index % 2 === 1 ? part : escaped(part)))
      .join("");
  return text.trim().split("\n").map(line).join("\n");
}

export function fenced(text: string): string {
  const fence = "`".repeat(Math.max(3, longestTicks(text) + 1));
  return `${fence}text\n${text.replace(CONTROLS, "").trimEnd()}\n${fence}`;
}

/** Returns the end of a long text, which is where a log says what went wrong. */
export function lastOf(text: string, length: number): string {
  return text.length <= length ? text : `…${text.slice(-length).replace(/^\p{Surrogate}/u, "")}`;
}
