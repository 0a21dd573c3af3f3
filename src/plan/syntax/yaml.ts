import {
  type AliasEvent,
  CORE_SCHEMA,
  EVENT_ID,
  type Event,
  getScalarValue,
  type MappingEvent,
  parseEvents,
  SCALAR_STYLE,
  type ScalarEvent,
  type SequenceEvent,
  YAMLException,
} from "js-yaml";
import type { Json } from "../../base/json.ts";
import { MAX_NESTING, MAX_PLAN_BYTES, MAX_SOURCE_BYTES } from "../limits.ts";
import { MAX_PROBLEMS } from "../report.ts";
import type { Position, SourceFile, YamlDocument } from "../source.ts";
import { count, quote } from "../words.ts";
import type { Path } from "./shape.ts";
import { spellingsOf } from "./spellings.ts";
import { explain, FLATTEN, TOO_DEEP } from "./yaml-errors.ts";

const MAX_PARSED_BYTES = 8 * MAX_SOURCE_BYTES;
const QUOTE_IT = "Put the value in quotes.";

/** A value and where it came from. An alias shares its anchor's value and members, so nothing is copied. */
interface Node {
  value: Json;
  /** The node's offset in the text. For a member of a mapping, it is the offset of the key. */
  offset: number;
  /** A scalar's text, before YAML made a number or a boolean of it. */
  written?: string;
  members?: Map<string | number, Node>;
  /** `height` is the depth of nesting and `bytes` is the approximate size, both with aliases expanded. */
  height: number;
  bytes: number;
}

/** Builds JSON from the parser's events, refusing whatever would come out different from what was typed. */
class Builder {
  readonly errors: { offset: number; message: string; fix: string }[] = [];
  readonly #text: string;
  readonly #events: Event[];
  readonly #anchors = new Map<string, Node>();
  /** Reading starts after the event that opens the document. */
  #next = 1;
  #aliasedBytes = 0;
  #lastOffset = 0;

  constructor(text: string, events: Event[]) {
    this.#text = text;
    this.#events = events;
  }

  document(): Node {
    const root = this.#events.length === 0 ? { value: null, offset: 0, height: 0, bytes: 0 } : this.#node(0);
    if (this.#next + 1 < this.#events.length) {
      this.#refuse(Math.max(0, this.#text.lastIndexOf("\n---") + 1), "There are several YAML documents", "Keep one.");
    }
    return root;
  }

  #refuse(offset: number, message: string, fix: string): Node {
    if (this.errors.length < MAX_PROBLEMS) this.errors.push({ offset, message, fix });
    return { value: null, offset, height: 0, bytes: 0 };
  }

  #node(depth: number): Node {
    const event = this.#events[this.#next++] as AliasEvent | ScalarEvent | SequenceEvent | MappingEvent;
    if (event.type === EVENT_ID.ALIAS) return this.#alias(event, depth);
    const tag = event.tagStart < 0 ? undefined : this.#text.slice(event.tagStart, event.tagEnd);
    const node = event.type === EVENT_ID.SCALAR ? this.#scalar(event, tag) : this.#collection(event, depth);
    if (tag && tag !== "!!str")
      this.#refuse(event.tagStart, "YAML reads a leading ! as a tag, and would drop it", QUOTE_IT);
    if (event.anchorStart >= 0) this.#anchors.set(this.#text.slice(event.anchorStart, event.anchorEnd), node);
    return node;
  }

  #alias({ anchorStart, anchorEnd }: AliasEvent, depth: number): Node {
    const offset = anchorStart - 1;
    const target = this.#anchors.get(this.#text.slice(anchorStart, anchorEnd));
    if (!target)
      return this.#refuse(offset, "YAML reads a leading * as an alias, and no anchor above has this name", QUOTE_IT);
    if (depth + target.height > MAX_NESTING) return this.#refuse(offset, TOO_DEEP, FLATTEN);
    const wasWithin = this.#aliasedBytes <= MAX_PLAN_BYTES;
    this.#aliasedBytes += target.bytes;
    if (wasWithin && this.#aliasedBytes > MAX_PLAN_BYTES) {
      return this.#refuse(
        offset,
        `The aliases expand past ${count(MAX_PLAN_BYTES)} bytes`,
        "Use fewer or smaller ones.",
      );
    }
    return { ...target, offset };
  }

  #scalar(event: ScalarEvent, tag: string | undefined): Node {
    const written = getScalarValue(this.#text, event);
    const isQuoted = event.style === SCALAR_STYLE.SINGLE_QUOTED || event.style === SCALAR_STYLE.DOUBLE_QUOTED;
    // An empty scalar has no offset, so it takes the previous one.
    if (event.valueStart >= 0) this.#lastOffset = event.valueStart - (isQuoted ? 1 : 0);
    const offset = this.#lastOffset;
    const isPlain = event.style === SCALAR_STYLE.PLAIN && !tag;
    const value = (isPlain ? CORE_SCHEMA.resolveImplicitScalarTag(written).value : written) as Json;
    if (typeof value === "number") {
      const isExact = /^([-+]?\d+|0[xo]\w+)$/.test(written) ? Number.isSafeInteger(value) : Number.isFinite(value);
      if (!isExact) this.#refuse(offset, "YAML reads this as a number that JSON cannot hold exactly", QUOTE_IT);
    }
    return { value, offset, written, height: 0, bytes: written.length + 3 };
  }

  #collection({ type, start }: SequenceEvent | MappingEvent, depth: number): Node {
    if (depth === MAX_NESTING) this.#refuse(start, TOO_DEEP, FLATTEN);
    const members = new Map<string | number, Node>();
    let height = 0;
    let bytes = 2;
    while (this.#events[this.#next]?.type !== EVENT_ID.POP) {
      const key = type === EVENT_ID.MAPPING ? this.#key(members, depth) : undefined;
      const member = this.#node(depth + 1);
      members.set(key?.written ?? members.size, key ? { ...member, offset: key.offset } : member);
      height = Math.max(height, member.height);
      bytes += member.bytes + (key?.bytes ?? 0);
    }
    this.#next++;
    const value =
      type === EVENT_ID.MAPPING
        ? Object.fromEntries(Array.from(members, ([name, member]) => [name, member.value]))
        : Array.from(members.values(), (member) => member.value);
    return { value, offset: start, members, height: height + 1, bytes };
  }

  #key(members: Map<string | number, Node>, depth: number): Node {
    const key = this.#node(depth + 1);
    const { offset, written } = key;
    if (written === undefined) {
      this.#refuse(
        offset,
        "A key must be plain text",
        "Pawl has no {{ }} templates. If this is text, put it in quotes.",
      );
    } else if (written === "<<") {
      this.#refuse(offset, "YAML 1.2 has no merge key", "Write the keys out, or use `defaults`.");
    } else if (members.has(written)) {
      this.#refuse(offset, `The key ${quote(written)} appears twice`, "Keep one of the two.");
    }
    return key;
  }
}

/** Returns the node at the path, and the nearest one on the way to it. */
function follow(root: Node, path: Path): { node?: Node; nearest: Node } {
  let nearest = root;
  for (const part of path) {
    const { members } = nearest;
    const node =
      members?.get(part) ??
      spellingsOf(String(part))
        .map((other) => members?.get(other))
        .find(Boolean);
    if (!node) return { nearest };
    nearest = node;
  }
  return { node: nearest, nearest };
}

/**
 * Parses YAML, and tolerates a closing bracket directly under its key, as in JSON. YAML wants it one column further in.
 * Only the parser can tell such a bracket from one inside a script, so each is indented when the parser rejects it.
 */
function parse(original: string): { text: string; events: Event[] } | YAMLException {
  for (let text = original, parsed = 0; ; parsed += text.length) {
    try {
      // This limit only protects the stack. `Builder` enforces the exact one.
      return { text, events: parseEvents(text, { maxDepth: 4 * MAX_NESTING }) };
    } catch (error) {
      if (!(error instanceof YAMLException)) throw error;
      const at = error.mark?.position ?? 0;
      const isBracket = error.reason === "deficient indentation" && /[\]}]/.test(text.charAt(at));
      if (!isBracket || parsed > MAX_PARSED_BYTES) return error;
      text = `${text.slice(0, at)} ${text.slice(at)}`;
    }
  }
}

/** Parses YAML 1.2 that starts at `firstLine` of its file. If it has errors, reports them and returns undefined. */
export function parseYaml(yaml: string, source: SourceFile, firstLine = 1): YamlDocument | undefined {
  const parsed = parse(yaml);
  if (parsed instanceof YAMLException) {
    const { line, column, message, fix } = explain(parsed, yaml);
    return source.error({ line: firstLine + line, column: column + 1 }, message, fix);
  }
  const position = (offset: number): Position => {
    const lines = parsed.text.slice(0, offset).split("\n");
    return { line: firstLine + lines.length - 1, column: (lines.at(-1)?.length ?? 0) + 1 };
  };
  const builder = new Builder(parsed.text, parsed.events);
  const root = builder.document();
  for (const { offset, message, fix } of builder.errors) source.error(() => position(offset), message, fix);
  if (builder.errors.length > 0) return undefined;
  return {
    source,
    value: root.value,
    shapeErrors: [],
    locate: (path) => position(follow(root, path).nearest.offset),
    written: (path) => follow(root, path).node?.written,
  };
}
