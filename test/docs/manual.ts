import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { checkout } from "../support/pawl.ts";

export interface Block {
  page: string;
  line: number;
  language: string;
  text: string;
  /** The page and the first line without its comment, by which `exceptions.ts` knows it. */
  name: string;
  /** Where the reader is to save it: the text before it ends with this path in backticks, and a colon. */
  file: string | undefined;
}

const FENCE = /^ *```(\w*)\n(.*?)^ *```$/gms;

const docs = (readdirSync(join(checkout, "docs"), { recursive: true }) as string[]).filter((name) =>
  name.endsWith(".md"),
);
export const PAGES = ["README.md", "ARCHITECTURE.md", "CHANGELOG.md", ...docs.map((name) => `docs/${name}`)];

export const textOf = (page: string) => readFileSync(join(checkout, page), "utf8");
export const proseOf = (page: string) => textOf(page).replace(FENCE, "");

export function blocksOf(page: string): Block[] {
  const whole = textOf(page);
  return Array.from(whole.matchAll(FENCE), ({ 1: language, 2: text, index }) => {
    const before = whole.slice(0, index);
    const file = /`([\w.-]*[./][\w./-]+)`:\n\n$/.exec(before)?.[1];
    const name = `${page}: ${text.split(/\n| +#/)[0]}`;
    return { page, line: before.split("\n").length, language, text, name, file };
  });
}

export const BLOCKS = PAGES.flatMap(blocksOf);

/** The text under a heading such as `## Limits`, with its subsections. */
export function sectionOf(page: string, heading: string) {
  const [, rest] = proseOf(page).split(`\n${heading}\n`);
  if (rest === undefined) throw new Error(`${page} has no heading "${heading}"`);
  return rest.split(new RegExp(`^#{1,${heading.indexOf(" ")}} `, "m"))[0];
}

/** What stands in backticks. */
export const spansOf = (text: string) => Array.from(text.matchAll(/`([^`]+)`/g), ([, span]) => span);
