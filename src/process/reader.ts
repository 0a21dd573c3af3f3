import { closeSync, openSync } from "node:fs";
import { isAlive, type ProcessId } from "../base/process.ts";
import { abandon, type EndRecord, isAbandoned, readRecords, type SpoolRecord, type Stream } from "./spool.ts";

export type OutputListener = (stream: Stream, text: string) => void;

/** Follows one spool while a supervisor writes it. It holds no file open between reads. */
export class SpoolReader {
  readonly spool: string;
  offset = 0;
  supervisor: ProcessId | undefined;
  process: ProcessId | undefined;
  /** Whether the spool is that of a model call, which has no process. */
  isCall = false;
  ending: EndRecord | undefined;
  readonly #onOutput: OutputListener | undefined;

  constructor(spool: string, onOutput?: OutputListener) {
    this.spool = spool;
    this.#onOutput = onOutput;
  }

  /** Reads the next batch of records, and returns whether there were any. */
  advance(): boolean {
    const { records, offset } = this.#withFile((fd) => readRecords(fd, this.offset));
    this.offset = offset;
    this.take(records);
    return records.length > 0;
  }

  /** Applies records that were read from the file or sent in the supervisor's reply. */
  take(records: SpoolRecord[]): void {
    for (const { kind, text } of records) {
      if (kind === "end") this.ending = JSON.parse(text);
      else if (kind === "call") this.isCall = true;
      else if (kind === "supervisor" || kind === "process") this[kind] = JSON.parse(text);
      else this.#onOutput?.(kind, text);
    }
  }

  catchUp(): void {
    while (!this.ending && this.advance());
  }

  /** Whether a supervisor is there to write more. */
  isHeld(): boolean {
    return !this.ending && this.supervisor !== undefined && isAlive(this.supervisor);
  }

  isAbandoned(): boolean {
    return this.ending ? this.ending.cause === "abandoned" : this.#withFile(isAbandoned);
  }

  abandon(): void {
    this.#withFile(abandon);
  }

  #withFile<T>(use: (fd: number) => T): T {
    const fd = openSync(this.spool, "r");
    try {
      return use(fd);
    } finally {
      closeSync(fd);
    }
  }
}
