import { createParser, type EventSourceParser } from "eventsource-parser";
import { MAX_RESULT_BYTES } from "../../plan/limits.ts";
import { type Fields, fields, parsed, records } from "../lenient-json.ts";
import type { Usage } from "../usage.ts";
import { countsIn, type Part, type Provider, type Stop } from "./provider.ts";

const STREAM_START = /^\s*(data|event|id|retry)?:/;
const LONGEST_FIELD_NAME = "retry:".length;

/** Reads the body of a successful response as it comes. Some servers ignore `stream`, and some mislabel a stream. */
export class BodyReader {
  stop: Stop | undefined;
  /** An error that the server sent after its status, as JSON. */
  error: string | undefined;
  /** The body, if it is not a model's reply at all. */
  foreign: string | undefined;
  /** The server has said that nothing more will come, whether or not it closes the connection. */
  isOver = false;
  isTooLarge = false;
  readonly #provider: Provider;
  readonly #onPart: (part: Part) => void;
  #counts: Fields | undefined;
  #hasFinalCounts = false;
  #stream: EventSourceParser | undefined;
  #isWhole = false;
  #text = "";

  constructor(provider: Provider, onPart: (part: Part) => void) {
    this.#provider = provider;
    this.#onPart = onPart;
  }

  get usage(): Usage | undefined {
    return this.#counts && this.#provider.usage(this.#counts);
  }

  /**
   * Whether the server may charge for more than it reported. A server that ends its reply normally has reported
   * everything.
   */
  get isCutShort(): boolean {
    return !this.#hasFinalCounts && !(this.isOver && this.stop !== undefined);
  }

  write(text: string): void {
    if (this.#stream) this.#stream.feed(text);
    else this.#gather(text);
  }

  /** Keeps the text, until its start shows that it is a stream. */
  #gather(text: string): void {
    this.#text += text;
    this.isTooLarge = this.#text.length > MAX_RESULT_BYTES;
    // A gateway may send spaces for minutes to keep the connection open.
    if (this.#isWhole || text.trim() === "" || this.#text.trimStart().length < LONGEST_FIELD_NAME) return;
    this.#isWhole = !STREAM_START.test(this.#text);
    if (this.#isWhole) return;
    this.#stream = createParser({
      maxBufferSize: MAX_RESULT_BYTES,
      onEvent: ({ data, event }) => this.#readEvent(data, event),
      onError: ({ type }) => {
        this.isTooLarge ||= type === "max-buffer-size-exceeded";
      },
    });
    this.#stream.feed(this.#text.trimStart());
  }

  /** Call this when the connection ends. Even a broken connection may have delivered the whole reply. */
  end({ isBroken }: { isBroken: boolean }): void {
    if (this.#stream) {
      // The last event may lack its blank line.
      this.#stream.feed("\n\n");
      return;
    }
    const json = parsed(this.#text);
    const body = records(json)[0] ?? fields(json);
    // A gateway that has already sent its 200 can report an error only in the body.
    const reply = body.error ? undefined : this.#provider.whole(body);
    if (body.error) this.error = this.#text;
    else if (!reply && !isBroken) this.foreign = this.#text;
    this.isOver = true;
    this.#add({ ...reply, counts: countsIn(body.usage) });
  }

  #readEvent(data: string, name: string | undefined): void {
    if (this.isOver) return;
    const event = fields(parsed(data));
    // A gateway that loses its server after the end of the reply reports that too, and the reply is whole all the same.
    if (event.error || name === "error") this.error ??= this.stop === undefined ? data : undefined;
    if (data.trim() === "[DONE]") this.isOver = true;
    else this.#add(this.#provider.event(event));
  }

  #add(part: Part): void {
    // The first unusual stop reason is kept, because a refusal or a tool call is followed by an ordinary end.
    if (this.stop === undefined || this.stop === "done") this.stop = part.stop ?? this.stop;
    if (part.counts) {
      const told = Object.entries(part.counts).filter(([, count]) => count !== null);
      this.#counts = { ...this.#counts, ...Object.fromEntries(told) };
      this.#hasFinalCounts = this.stop !== undefined;
    }
    this.isOver ||= part.isLast === true;
    this.#onPart(part);
  }
}
