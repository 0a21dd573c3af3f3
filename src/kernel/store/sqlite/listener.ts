const MIN_INTERVAL_MS = 4;
/** The polling interval is this fraction of the time since the last commit. */
const PAUSE_SHARE = 0.1;

/**
 * Polls for commits by other connections, since SQLite has no notifications. Commits come in bursts and cause each
 * other, so it polls often after one, and less often as the database stays quiet.
 */
export class SqliteListener {
  readonly #readVersion: () => number;
  readonly #onChange: () => void;
  readonly #maxIntervalMs: number;
  #version: number | undefined;
  #committedAt = 0;
  #pauseMs = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(readVersion: () => number, onChange: () => void, maxIntervalMs: number) {
    this.#readVersion = readVersion;
    this.#onChange = onChange;
    this.#maxIntervalMs = maxIntervalMs;
    this.committed();
  }

  /** Notes a commit by this process, which speeds up the polling. */
  committed(): void {
    this.#committedAt = Date.now();
    if (this.#pauseMs !== MIN_INTERVAL_MS) this.#pollLater();
  }

  stop(): void {
    clearTimeout(this.#timer);
  }

  #pollLater(): void {
    const quietMs = Math.abs(Date.now() - this.#committedAt);
    this.#pauseMs = Math.min(this.#maxIntervalMs, Math.max(MIN_INTERVAL_MS, quietMs * PAUSE_SHARE));
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#poll(), this.#pauseMs).unref();
  }

  #poll(): void {
    const before = this.#version;
    try {
      this.#version = this.#readVersion();
    } catch {
      // Ignore errors here, since readers and writers report a failing database.
    }
    const hasChanged = before !== undefined && before !== this.#version;
    if (hasChanged) this.#committedAt = Date.now();
    this.#pollLater();
    if (hasChanged) this.#onChange();
  }
}
