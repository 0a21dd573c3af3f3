import type { Stream } from "../../process/spool.ts";
import type { UnitControl } from "../../process/unit.ts";
import { excerpt } from "../lenient-json.ts";

/** Each report is stored as an event, so a call that ends sooner than this makes none. */
const REPORT_MS = 1000;
const SHOWN_CHARACTERS = 120;

/** Gathers a reply as it streams, and shows its latest words as the unit's activity. */
export class LiveReply {
  readonly #timer: NodeJS.Timeout;
  #text = "";
  #latest = "";
  #shown = "";

  constructor({ emit }: UnitControl) {
    this.#timer = setInterval(() => {
      if (this.#latest !== this.#shown) emit({ type: "activity", text: excerpt(this.#latest, SHOWN_CHARACTERS) });
      this.#shown = this.#latest;
    }, REPORT_MS);
  }

  /** The reply, without the newline that the supervisor appends. */
  get text(): string {
    return this.#text.slice(0, -1);
  }

  add(stream: Stream, text: string): void {
    if (stream === "stdout") this.#text += text;
    this.#latest = (this.#latest + text).slice(-SHOWN_CHARACTERS).replace(/^[\udc00-\udfff]/, "");
  }

  /** Discards the text when the call is restarted. */
  clear(): void {
    this.#text = "";
  }

  close(): void {
    clearInterval(this.#timer);
  }
}
