const SHORTEST_MS = 4;
/** Of the time since the last commit. */
const PAUSE_SHARE = 0.1;

/**
 * SQLite tells nobody of a commit, but it is cheap to ask whether another connection has made one. Commits come in
 * bursts and answer each other, so this asks often after any, and less as things stay quiet.
 */
export class SqliteListener {
  readonly #readVersion: () => number;
  readonly #heard: () => void;
  readonly #longestMs: number;
  #version: number | undefined;
  #committedAt = 0;
  #pauseMs = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(readVersion: () => number, heard: () => void, longestMs: number) {
    this.#readVersion = readVersion;
    this.#heard = heard;
    this.#longestMs = longestMs;
    this.committed();
  }

  /** By this process. */
  committed(): void {
    this.#committedAt = Date.now();
    if (this.#pauseMs !== SHORTEST_MS) this.#askLater();
  }

  stop(): void {
    clearTimeout(this.#timer);
  }

  #askLater(): void {
    const quietMs = Math.abs(Date.now() - this.#committedAt);
    this.#pauseMs = Math.min(this.#longestMs, Math.max(SHORTEST_MS, quietMs * PAUSE_SHARE));
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#ask(), this.#pauseMs).unref();
  }

  #ask(): void {
    const before = this.#version;
    try {
      this.#version = this.#readVersion();
    } catch {
      // Those who read and write report a database that fails.
    }
    const hasChanged = before !== undefined && before !== this.#version;
    if (hasChanged) this.#committedAt = Date.now();
    this.#askLater();
    if (hasChanged) this.#heard();
  }
}
