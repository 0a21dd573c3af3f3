// Agents read frontmatter far more leniently than YAML allows, and people write to what their agent accepts.
import { FAILSAFE_SCHEMA, load } from "js-yaml";
import { isObject } from "../base/json.ts";
import { orUndefined } from "./disk.ts";

export interface Parts {
  /** The lines between the two `---`. */
  head: string[];
  /** The line number in the file of the first line of `head`. */
  headLine: number;
  body: string;
  problem?: "missing" | "unclosed";
}

const OPENING = /^\s*---[ \t]*\n/;
const CLOSING = /^(---+|\.\.\.)[ \t]*$/;
const KEY = /^["']?([\w-]+)["']?[ \t]*:(.*)$/s;
const CONTINUES_YAML = /^([\s#}\]]|- |$)/;

/** Splits a text into frontmatter and body. The text must have no byte order mark, and its lines must end in `\n`. */
export function splitParts(text: string): Parts {
  const opening = OPENING.exec(text)?.[0];
  const none: Parts = { head: [], headLine: 1, body: text, problem: "missing" };
  if (!opening) return none;
  const headLine = opening.split("\n").length;
  const head: string[] = [];
  // With no closing line, the keys end at the first blank line or heading. A `---` after prose is only a horizontal
  // rule.
  let unclosed: Parts | undefined;
  const cutAt = (offset: number): Parts => ({
    head: [...head],
    headLine,
    body: text.slice(offset),
    problem: "unclosed",
  });
  for (let start = opening.length; start < text.length; ) {
    const end = text.indexOf("\n", start) + 1 || text.length;
    const line = text.slice(start, end).trimEnd();
    if (CLOSING.test(line)) return { head, headLine, body: text.slice(end) };
    if (line === "" || line.startsWith("#")) unclosed ??= cutAt(start);
    else if (unclosed && !KEY.test(line) && !CONTINUES_YAML.test(line)) break;
    head.push(line);
    start = end;
  }
  unclosed ??= cutAt(text.length);
  return unclosed.head.some((line) => KEY.test(line)) ? unclosed : none;
}

function textOf(value: unknown): string {
  // Duplicates are dropped, because YAML aliases could repeat a long item without limit.
  if (Array.isArray(value)) return [...new Set(value)].filter((item) => typeof item === "string").join(", ");
  return typeof value === "string" ? value : "";
}

function readYaml(text: string): unknown {
  return orUndefined(() => load(text, { schema: FAILSAFE_SCHEMA }));
}

/**
 * A plain value is taken as it was typed, including `: ` and ` #`. Only quoted values, lists and block scalars are
 * parsed as YAML.
 */
function readValue(lines: string[]): string {
  const typed = lines.join("\n").trim();
  const read = /^(["'[]|[|>][\d+-]*\s|- )/.test(typed) ? readYaml(`value: ${lines.join("\n")}`) : undefined;
  const value = isObject(read) ? textOf(read.value) : "";
  return (value || typed.replace(/^[|>][+-]?(\s|$)/, "").replace(/^(["'])(.*)\1$/s, "$2")).replace(/\s+/g, " ").trim();
}

/**
 * Returns the frontmatter's keys. In JSON, or in YAML that is indented throughout, no key starts a line, so those are
 * fully parsed.
 */
export function keysOf(head: string[]): string[] {
  const keys = head.flatMap((line) => KEY.exec(line)?.[1] ?? []);
  const whole = keys.length === 0 ? readYaml(head.join("\n")) : undefined;
  return isObject(whole) ? Object.keys(whole) : keys;
}

/**
 * Returns the values of the wanted keys, each as one line. Each key is parsed alone, so a malformed one does not affect
 * the others.
 */
export function readFields(head: string[], wanted: readonly string[]): Map<string, string> {
  const entries = new Map<string, string[]>();
  let open: string[] = [];
  for (const line of head) {
    const [, key, rest = ""] = KEY.exec(line) ?? [];
    if (key) {
      open = [rest];
      entries.set(key.toLowerCase(), open);
    } else if (!line.startsWith("#")) open.push(line);
  }
  // No key starts a line in JSON, or in YAML that is indented as a whole.
  const whole = entries.size === 0 && head.length > 0 ? readYaml(head.join("\n")) : undefined;
  const valueFor = (key: string): string => (isObject(whole) ? textOf(whole[key]) : readValue(entries.get(key) ?? []));
  return new Map(wanted.map((key): [string, string] => [key, valueFor(key)]).filter(([, value]) => value !== ""));
}
