import { existsSync, readFileSync } from "node:fs";
import { replaceFile } from "../base/files.ts";
import { type RunFolders, unitId } from "../process/files.ts";
import { fields, parsed } from "./lenient-json.ts";

/** What later attempts must know about one thing, in a small file of the run. An attempt that is replayed writes the same again. */
export class StateFile<T> {
  readonly #path: string;

  constructor(folders: RunFolders, runId: string, subject: string) {
    this.#path = `${folders.of(runId)}/${unitId({ runId, name: subject })}.json`;
  }

  /** A file that a power cut has torn says nothing. */
  read(): Record<string, T> {
    return (existsSync(this.#path) ? fields(parsed(readFileSync(this.#path, "utf8"))) : {}) as Record<string, T>;
  }

  write(key: string, value: T): void {
    replaceFile(this.#path, JSON.stringify({ ...this.read(), [key]: value }), { mode: 0o600 });
  }
}
