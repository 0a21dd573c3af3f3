import { existsSync, readFileSync } from "node:fs";
import { replaceFile } from "../base/files.ts";
import { type RunFolders, unitId } from "../process/files.ts";
import { fields, parsed } from "./lenient-json.ts";

/**
 * A small JSON file in the run's folder, for state that later attempts need. A replayed attempt writes the same values
 * again.
 */
export class StateFile<T> {
  readonly #path: string;

  constructor(folders: RunFolders, runId: string, subject: string) {
    this.#path = `${folders.of(runId)}/${unitId({ runId, name: subject })}.json`;
  }

  /** Treats a missing file, or one that a power cut has truncated, as empty. */
  read(): Record<string, T> {
    return (existsSync(this.#path) ? fields(parsed(readFileSync(this.#path, "utf8"))) : {}) as Record<string, T>;
  }

  write(key: string, value: T): void {
    replaceFile(this.#path, JSON.stringify({ ...this.read(), [key]: value }), { mode: 0o600 });
  }
}
