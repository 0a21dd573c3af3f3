// The output of a map can be hundreds of megabytes. Its JSON is made a few members at a time, so that it is never in memory whole.
import { isPlain } from "./plain.ts";

const MIN_LIST_SIZE = 4 * 2 ** 20;
const PIECE_SIZE = 65_536;

/** Estimates a JSON value's size from the length of its strings, which make up most of a large value. */
function estimateSize(value: unknown): number {
  if (typeof value === "string") return value.length;
  const isHolder = typeof value === "object" && value !== null;
  return isHolder ? Object.values(value).reduce((sum: number, member) => sum + estimateSize(member), 0) : 0;
}

/** Copies a JSON value. Unlike `structuredClone`, it does not duplicate the strings. */
function copy(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(copy);
  return isPlain(value) ? Object.fromEntries(Object.entries(value).map(([key, member]) => [key, copy(member)])) : value;
}

/** A snapshot of a list, whose JSON is produced in pieces. */
export class LongList {
  /**
   * Functions whose results, joined, are the JSON. A long member gets its own piece, so that it is split into the same
   * parts as when it is stored alone.
   */
  readonly pieces: (() => string)[] = [];
  /** The size of the JSON, in bytes. */
  readonly bytes: number;

  /** Returns undefined if the list is too short to benefit. The list must be plain JSON. */
  static of(list: unknown[]): LongList | undefined {
    return estimateSize(list) < MIN_LIST_SIZE
      ? undefined
      : new LongList(Array.from(list, (member) => copy(member) ?? null));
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
      const own = estimateSize(member);
      if (weight + own > PIECE_SIZE) endPiece(index);
      weight += own;
    }
    endPiece(members.length);
    this.pieces.push(() => "]");
    this.bytes = this.pieces.reduce((sum, piece) => sum + Buffer.byteLength(piece()), 0);
  }

  /** Returns the whole JSON. */
  get text(): string {
    return this.pieces.map((piece) => piece()).join("");
  }
}

/**
 * Sets an event's value. A long list is serialized only when `value` is read, and spreading the event does not read it.
 */
export function withValue<Event extends object>(
  event: Event,
  value: string | LongList | undefined,
): Event & { value?: string; list?: LongList } {
  if (!(value instanceof LongList)) return Object.assign(event, { value });
  return Object.defineProperty(Object.assign(event, { list: value }), "value", { get: () => value.text });
}
