// A secret may be replaced during a run, and a later command may lack its variable. Output must still not show it.

import { Fingerprints, FOR_OUTPUT } from "../secrets/fingerprints.ts";
import type { RunFolders } from "./files.ts";

/** The fingerprints of the secrets that a tree of runs has been given, which are kept in its root's folder. */
export function secretHistory(rootFolder: string, known: string[]): Fingerprints {
  return new Fingerprints(rootFolder, known, FOR_OUTPUT);
}

/** Records the secrets that units are given. */
export class SecretHistories {
  readonly #folders: RunFolders;
  /** Caches the last answer, because consecutive units usually have the same secrets. */
  #last: { key: string; historyIn: string | undefined } | undefined;

  constructor(folders: RunFolders) {
    this.#folders = folders;
  }

  /** Gives the folder of the tree's history, if that holds other secrets than these. */
  record(root: string, secrets: string[]): string | undefined {
    const key = JSON.stringify([root, secrets]);
    if (this.#last?.key !== key) {
      const folder = this.#folders.of(root);
      const history = secretHistory(folder, secrets);
      history.note();
      this.#last = { key, historyIn: history.isAnyMissing ? folder : undefined };
    }
    return this.#last.historyIn;
  }
}
