import { closeSync, openSync } from "node:fs";
import { messageOf } from "../../base/errors.ts";
import { abandon, appendRecord, isAbandoned, type SpoolRecord } from "../spool.ts";
import type { JobReport } from "./protocol.ts";

/** A spool with at most this much text is also sent in the reply, so that Pawl need not read the file. */
const REPORTED_CHARACTERS = 8192;

/** The supervisor's side of one spool. */
export class SpoolWriter {
  /** Called when a write fails, so that work which cannot be recorded is ended. */
  onFault: (() => void) | undefined;
  readonly #fd: number;
  readonly #records: SpoolRecord[] = [];
  #characters = 0;
  #fault: string | undefined;

  private constructor(fd: number) {
    this.#fd = fd;
  }

  /** Claims a spool and does the work that fills it, unless another supervisor got there first. */
  static async claim(
    spool: string,
    supervisor: string,
    work: (writer: SpoolWriter) => Promise<void>,
  ): Promise<JobReport> {
    let writer: SpoolWriter;
    try {
      writer = new SpoolWriter(openSync(spool, "wx", 0o600));
    } catch (error) {
      return (error as NodeJS.ErrnoException).code === "EEXIST" ? {} : { fault: messageOf(error) };
    }
    writer.append("supervisor", supervisor);
    if (writer.#fault === undefined) await work(writer);
    closeSync(writer.#fd);
    if (writer.#fault !== undefined) return { fault: writer.#fault };
    return writer.#characters > REPORTED_CHARACTERS ? {} : { records: writer.#records };
  }

  get isAbandoned(): boolean {
    return isAbandoned(this.#fd);
  }

  abandon(): void {
    abandon(this.#fd);
  }

  /** After one failed write there are no more, so a spool with a gap never gets an end. */
  append(kind: SpoolRecord["kind"], text: string): void {
    if (this.#fault !== undefined) return;
    try {
      appendRecord(this.#fd, kind, text);
      this.#characters += text.length;
      if (this.#characters <= REPORTED_CHARACTERS) this.#records.push({ kind, text });
    } catch (error) {
      this.#fault = messageOf(error);
      this.abandon();
      this.onFault?.();
    }
  }
}
