import { existsSync } from "node:fs";
import { join } from "node:path";
import { spoolsOf } from "../../process/files.ts";
import { AttemptLog, type LogChunk } from "./attempt-log.ts";

/**
 * Follows what `setup` prints in one worktree. `setup` is not a step of the run, and has one attempt for each time that
 * the worktree is created.
 */
export class SetupLog {
  readonly #folder: string;
  readonly #runId: string;
  readonly #name: string;
  readonly #logs: AttemptLog[] = [];

  constructor(folder: string, runId: string, worktree: string) {
    this.#folder = folder;
    this.#runId = runId;
    this.#name = `${worktree}/setup`;
  }

  /** Yields the output that is new since the last call. */
  *read(): Generator<LogChunk & { unit: string; attempt: number }> {
    for (let attempt = 1; ; attempt++) {
      const key = { runId: this.#runId, name: this.#name, attempt };
      if (!existsSync(spoolsOf(join(this.#folder, key.runId), key)(0))) return;
      const log = this.#logs[attempt] ?? new AttemptLog(this.#folder, key, false);
      this.#logs[attempt] = log;
      for (const text of log.read()) yield { ...text, unit: key.name, attempt };
    }
  }
}
