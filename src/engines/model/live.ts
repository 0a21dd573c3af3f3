import type { Stream } from "../../process/spool.ts";
import type { UnitControl } from "../../process/unit.ts";
import { excerpt } from "../lenient-json.ts";

/** Each report is an event of the run, so a quick call makes none. */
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

  /** Without the line end that the supervisor adds. */
  get text(): string {
    return this.#text.slice(0, -1);
  }

  add(stream: Stream, text: string): void {
    if (stream === "stdout") this.#text += text;
    this.#latest = (this.#latest + text).slice(-SHOWN_CHARACTERS).replace(/^[\udc00-\udfff]/, "");
  }

  /** The call is made again. */
  clear(): void {
    this.#text = "";
  }

  close(): void {
    clearInterval(this.#timer);
  }
}
