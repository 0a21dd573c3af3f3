// The output of a map can be hundreds of megabytes. Its JSON is made a few members at a time, so that it is never in memory whole.
import { isPlain } from "./plain.ts";

const SHORTEST_LIST = 4 * 2 ** 20;
const SHORTEST_PIECE = 65_536;

/** The characters of a JSON value's strings, which is most of a long one. */
function weigh(value: unknown): number {
  if (typeof value === "string") return value.length;
  const isHolder = typeof value === "object" && value !== null;
  return isHolder ? Object.values(value).reduce((sum: number, member) => sum + weigh(member), 0) : 0;
}

/** Unlike `structuredClone`, it shares the strings. */
function copy(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(copy);
  return isPlain(value) ? Object.fromEntries(Object.entries(value).map(([key, member]) => [key, copy(member)])) : value;
}

/** The JSON of a list as it was when this was made. */
export class LongList {
  /** Joined, their texts are the JSON. A long member has a piece to itself, and so is cut into the parts that it has alone. */
  readonly pieces: (() => string)[] = [];
  readonly bytes: number;

  /** Undefined for a list that is not worth it. It must be plain JSON. */
  static of(list: unknown[]): LongList | undefined {
    return weigh(list) < SHORTEST_LIST ? undefined : new LongList(Array.from(list, (member) => copy(member) ?? null));
  }

  private constructor(members: unknown[]) {
    let [start, weight] = [0, 0];
    const endPiece = (end: number): void => {
      const [from, mark] = [start, start === 0 ? "[" : ","];
      const text = (): string => JSON.stringify(members.slice(from, end)).slice(1, -1);
      if (end > start) this.pieces.push(() => mark, text);
      [start, weight] = [end, 0];
    };
    for (const [index, member] of members.entries()) {
      const own = weigh(member);
      if (weight + own > SHORTEST_PIECE) endPiece(index);
      weight += own;
    }
    endPiece(members.length);
    this.pieces.push(() => "]");
    this.bytes = this.pieces.reduce((sum, piece) => sum + Buffer.byteLength(piece()), 0);
  }

  get text(): string {
    return this.pieces.map((piece) => piece()).join("");
  }
}

/** Gives an event its value. A long list's text is made only if someone reads `value`, which a copy of the event does not. */
export function withValue<Event extends object>(
  event: Event,
  value: string | LongList | undefined,
): Event & { value?: string; list?: LongList } {
  if (!(value instanceof LongList)) return Object.assign(event, { value });
  return Object.defineProperty(Object.assign(event, { list: value }), "value", { get: () => value.text });
}
