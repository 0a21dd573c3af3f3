import {
  type Alias,
  isAlias,
  isMap,
  isScalar,
  isSeq,
  LineCounter,
  type Node,
  parseDocument,
  type Scalar,
  type YAMLError,
  type YAMLMap,
} from "yaml";
import type { Json } from "../base/json.ts";
import { MAX_NESTING, MAX_PLAN_BYTES } from "./limits.ts";
import type { Path } from "./shape.ts";
import type { Position, Source, Tree } from "./source.ts";
import { spellingsOf } from "./spellings.ts";
import { count, quote } from "./words.ts";

const QUOTE_IT = "Put the value in quotes.";
const TOO_DEEP = `The YAML nests more than ${MAX_NESTING} levels deep`;
const FLATTEN = "Flatten it, or keep the data in a file that a step reads.";

type Refuse = (node: Node, message: string, fix: string) => null;

function keyText(key: unknown): string | undefined {
  return isScalar(key) ? (key.source ?? String(key.value)) : undefined;
}

/** Turns nodes into JSON, refusing whatever would come out different from what was typed. */
class Converter {
  readonly targets = new Map<Alias, Node | undefined>();
  readonly #anchors = new Map<string, Node>();
  readonly #refuse: Refuse;
  /** Aliases are copied out, so the copying is what has to be bounded. */
  #room = MAX_PLAN_BYTES;
  #isCopying = false;

  constructor(refuse: Refuse) {
    this.#refuse = refuse;
  }

  convert(node: Node | null, depth: number): Json {
    if (node === null || this.#room < 0) return null;
    if (isAlias(node)) return this.#copy(node, depth);
    if (this.#isCopying) this.#room -= 4 + (isScalar(node) ? (node.source?.length ?? 0) : 0);
    else if (node.anchor) this.#anchors.set(node.anchor, node);
    if (node.tag && node.tag !== "tag:yaml.org,2002:str") {
      return this.#refuse(node, "YAML reads a leading ! as a tag, and would drop it", QUOTE_IT);
    }
    if (isScalar(node)) return this.#scalar(node);
    if (depth === MAX_NESTING) return this.#refuse(node, TOO_DEEP, FLATTEN);
    return isMap(node) ? this.#mapping(node, depth) : node.items.map((item) => this.convert(item as Node, depth + 1));
  }

  #copy(alias: Alias, depth: number): Json {
    if (!this.targets.has(alias)) this.targets.set(alias, this.#anchors.get(alias.source));
    const target = this.targets.get(alias);
    if (!target)
      return this.#refuse(alias, "YAML reads a leading * as an alias, and no anchor has this name", QUOTE_IT);
    if (this.#isCopying) return this.convert(target, depth);
    this.#isCopying = true;
    const value = this.convert(target, depth);
    this.#isCopying = false;
    if (this.#room >= 0) return value;
    return this.#refuse(alias, `The aliases expand past ${count(MAX_PLAN_BYTES)} bytes`, "Use fewer or smaller ones.");
  }

  #scalar(node: Scalar): Json {
    const { value, source = "" } = node;
    if (typeof value !== "number") return value as Json;
    const isWhole = /^([-+]?\d+|0[xo]\w+)$/.test(source);
    if (isWhole ? Number.isSafeInteger(value) : Number.isFinite(value)) return value;
    return this.#refuse(node, "YAML reads this as a number that JSON cannot hold exactly", QUOTE_IT);
  }

  #mapping(node: YAMLMap, depth: number): Json {
    const entries = new Map<string, Json>();
    for (const pair of node.items) {
      const at = (pair.key ?? node) as Node;
      const key = keyText(pair.key);
      if (key === undefined) {
        this.#refuse(at, "A key must be plain text", `Pawl has no {{ }} templates. If this is text: ${QUOTE_IT}`);
      } else if (key === "<<") {
        this.#refuse(at, "YAML 1.2 has no merge key", "Write the keys out, or use `defaults`.");
      } else if (entries.has(key)) {
        this.#refuse(at, `The key ${quote(key)} appears twice`, "Keep one of the two.");
      } else {
        if (this.#isCopying) this.#room -= key.length;
        entries.set(key, this.convert(pair.value as Node | null, depth + 1));
      }
    }
    return Object.fromEntries(entries);
  }
}

function explain({ code, message }: YAMLError): [message: string, fix: string] {
  if (code === "RESOURCE_EXHAUSTION") return [TOO_DEEP, FLATTEN];
  if (code === "TAB_AS_INDENT") return ["YAML does not allow tabs as indentation", "Indent with spaces."];
  if (code === "MULTIPLE_DOCS") return ["The file holds several YAML documents", "Keep one."];
  const fix = 'Check the indentation, and quote a value that holds ": " or starts with a symbol or a quote.';
  return [`The YAML is not valid: ${message.slice(0, 200)}`, fix];
}

/** Parses YAML 1.2 that starts at `firstLine` of its file. Undefined when it has errors, which are reported. */
export function parseYaml(text: string, source: Source, firstLine = 1): Tree | undefined {
  const lineCounter = new LineCounter();
  // The library's own search for repeated keys takes quadratic time.
  const options = { lineCounter, prettyErrors: false, uniqueKeys: false, schema: "core", merge: false };
  const { contents, errors } = parseDocument(text, options);
  const position = (offset: number): Position => {
    const { line, col } = lineCounter.linePos(offset);
    return { line: line + firstLine - 1, column: col };
  };
  // One slip sets off several complaints about the same line.
  let lastLine = 0;
  for (const error of errors) {
    const at = position(error.pos[0]);
    if (at.line !== lastLine) source.error(at, ...explain(error));
    lastLine = at.line;
  }
  if (errors.length > 0) return undefined;

  let isRefused = false;
  const converter = new Converter((node, message, fix) => {
    source.error(position(node.range?.[0] ?? 0), message, fix);
    isRefused = true;
    return null;
  });
  const value = converter.convert(contents, 0);
  if (isRefused) return undefined;

  const follow = (path: Path): { node: unknown; offset: number } => {
    let node: unknown = contents;
    let offset = contents?.range[0] ?? 0;
    for (const part of path) {
      const pair = isMap(node) ? pairFor(node, String(part)) : undefined;
      const mark = (isSeq(node) ? node.items[part as number] : pair?.key) as Node | undefined;
      offset = mark?.range?.[0] ?? offset;
      node = pair ? pair.value : mark;
      if (isAlias(node)) node = converter.targets.get(node);
    }
    return { node, offset };
  };
  return {
    source,
    value,
    flaws: [],
    locate: (path) => position(follow(path).offset),
    written: (path) => keyText(follow(path).node),
  };
}

const pairsByKey = new WeakMap<YAMLMap, Map<string | undefined, YAMLMap["items"][number]>>();

function pairFor(node: YAMLMap, key: string): YAMLMap["items"][number] | undefined {
  const pairs = pairsByKey.get(node) ?? new Map(node.items.map((pair) => [keyText(pair.key), pair]));
  pairsByKey.set(node, pairs);
  return pairs.get([key, ...spellingsOf(key)].find((spelling) => pairs.has(spelling)));
}
