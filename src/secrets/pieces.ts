import { isObject } from "../base/json.ts";
import { MAX_RESULT_BYTES } from "../plan/limits.ts";
import type { TextFilter } from "./redactor.ts";

/** Identifies the lines of JSON that each hold a piece of one streamed text. */
export interface Pieces {
  /** The member of the line that holds the object. By default the object is the line itself. */
  within?: string;
  /** The members that the object must have, with these values. */
  where: Record<string, string>;
  /** The member that holds the piece. */
  member: string;
  /** Lines that start with this may come between two pieces. Any other line ends the text. */
  interleaved?: string;
}

interface Piece {
  text: string;
  lineWith(text: string): string;
}

function pieceIn(line: string, { within, where, member }: Pieces): Piece | undefined {
  let event: unknown;
  try {
    event = JSON.parse(line);
  } catch {
    return undefined;
  }
  const holder = within !== undefined && isObject(event) ? event[within] : event;
  if (!isObject(holder) || Object.entries(where).some(([name, value]) => holder[name] !== value)) return undefined;
  const text = holder[member];
  if (typeof text !== "string") return undefined;
  return {
    text,
    lineWith(other) {
      holder[member] = other;
      return other === "" ? "" : `${JSON.stringify(event)}\n`;
    },
  };
}

/**
 * Replaces a secret that is spread over several events. Text that may be the start of one is moved to the next event.
 */
export class PieceRedactor implements TextFilter {
  readonly #pieces: Pieces;
  readonly #redactor: TextFilter;
  #last: Piece | undefined;
  #partial = "";

  constructor(pieces: Pieces, redactor: TextFilter) {
    this.#pieces = pieces;
    this.#redactor = redactor;
  }

  get hasReplaced(): boolean {
    return this.#redactor.hasReplaced;
  }

  write(text: string): string {
    const lines = text.split("\n");
    lines[0] = this.#partial + lines[0];
    this.#partial = lines.pop() as string;
    const passed = lines.map((line) => this.#pass(line)).join("");
    // Flush a line that never ends, so that it cannot fill the memory.
    return this.#partial.length > MAX_RESULT_BYTES ? passed + this.end() : passed;
  }

  end(text = ""): string {
    const passed = (text === "" ? "" : this.write(text)) + this.#release() + this.#partial;
    this.#partial = "";
    return passed;
  }

  #pass(line: string): string {
    const { interleaved } = this.#pieces;
    if (interleaved !== undefined && line.startsWith(interleaved)) return `${line}\n`;
    const piece = pieceIn(line, this.#pieces);
    if (!piece) return `${this.#release()}${line}\n`;
    this.#last = piece;
    return piece.lineWith(this.#redactor.write(piece.text));
  }

  #release(): string {
    return this.#last?.lineWith(this.#redactor.end()) ?? "";
  }
}
