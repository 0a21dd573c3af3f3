import type { RunFolders } from "../../files.ts";
import type { EngineRequest } from "../../types.ts";
import { Notes } from "../notes.ts";
import { together, type Usage, usageOf } from "../usage.ts";

/**
 * What one attempt has used. A server charges for a call that is cut short and never says how much, so each call is noted
 * at an estimate before it is made. An attempt that is made again after a stop or a kill starts from that note.
 */
export class Bill {
  readonly #notes: Notes<Usage>;
  readonly #key: string;
  #closed: Usage;
  #estimate = usageOf({});

  constructor({ runId, name, attempt }: EngineRequest, folders: RunFolders) {
    this.#notes = new Notes(folders, runId, `calls ${name}`);
    this.#key = String(attempt);
    this.#closed = this.#notes.read()[this.#key] ?? usageOf({});
  }

  get total(): Usage {
    return together([this.#closed, this.#estimate]);
  }

  open(estimate: Usage): void {
    this.#estimate = estimate;
    this.#notes.write(this.#key, this.total);
  }

  /** What the server counted, if anything, takes the place of the estimate. */
  close(usage = usageOf({})): void {
    this.#closed = together([this.#closed, usage]);
    this.open(usageOf({}));
  }
}
