import type { RunEvent } from "../state/events.ts";
import { changedRuns } from "../state/reads.ts";
import { isStopped, type Run, type RunStatus } from "../state/run.ts";
import { topicOf } from "../state/transaction.ts";
import type { Committed, Driver } from "./driver.ts";

export interface RunListener {
  /** Receives the changed run. `events` holds its new events only if this process wrote them. */
  changed(run: Run, events: RunEvent[]): void;
  closed?(error: Error): void;
  onlyStops?: boolean;
}

interface Watched {
  revision: number;
  /** Whether the run was stopped when listeners were last notified. */
  isStopped?: boolean;
  listeners: Set<RunListener>;
}

/** The poll takes at most this share of the time, however many runs are watched. */
const POLL_SHARE = 0.1;

/** Notifies this process of changes: at once after its own writes and the driver's hints, and otherwise by polling. */
export class Watcher {
  readonly #driver: Driver;
  readonly #runs = new Map<string, Watched>();
  readonly #topics = new Map<string, Set<() => void>>();
  #hinted = new Set<string>();
  #timer: NodeJS.Timeout | undefined;
  #nextCheckAt = 0;
  #listening = false;
  #closed: Error | undefined;

  constructor(driver: Driver) {
    this.#driver = driver;
  }

  /**
   * Watches a run until the returned function is called. With `checkNow`, the listener soon receives its current state.
   */
  watchRun(id: string, listener: RunListener, { checkNow }: { checkNow: boolean }): () => void {
    if (this.#closed) {
      listener.closed?.(this.#closed);
      return () => {};
    }
    const watched = this.#runs.get(id) ?? { revision: 0, listeners: new Set() };
    this.#runs.set(id, watched);
    watched.listeners.add(listener);
    if (checkNow) {
      watched.revision = 0;
      this.#checkSoon(id);
    }
    this.#timer ??= setTimeout(() => this.#poll(), this.#driver.pollMs);
    this.#listen();
    return () => {
      if (watched.listeners.delete(listener) && watched.listeners.size === 0) this.#runs.delete(id);
      if (this.#runs.size === 0) this.#stopPolling();
    };
  }

  /**
   * Whether the run's next stop is certain to be reported, because it is already watched and has not been seen to stop.
   */
  awaitsStop(id: string): boolean {
    return this.#runs.has(id) && !this.#runs.get(id)?.isStopped;
  }

  /** Watches a topic. Topics are not polled and hints can be lost, so the caller must also check from time to time. */
  watchTopic(topic: string, listener: () => void): () => void {
    const listeners = this.#topics.get(topic) ?? new Set();
    this.#topics.set(topic, listeners.add(listener));
    this.#listen();
    return () => {
      if (listeners.delete(listener) && listeners.size === 0) this.#topics.delete(topic);
    };
  }

  notify({ changes, topics }: Committed): void {
    for (const { run, events } of changes) this.#notifyRun(run, events);
    for (const topic of topics) this.#notifyTopic(topic);
  }

  close(error: Error): void {
    this.#closed = error;
    for (const { listeners } of [...this.#runs.values()]) for (const listener of listeners) listener.closed?.(error);
    this.#runs.clear();
    this.#stopPolling();
  }

  #listen(): void {
    if (this.#listening) return;
    this.#listening = true;
    const ofRun = topicOf("run", "");
    this.#driver.listen?.((topic) => {
      if (topic === undefined) this.#checkEverything();
      else if (topic.startsWith(ofRun)) this.#checkSoon(topic.slice(ofRun.length));
      else this.#notifyTopic(topic);
    });
  }

  #checkEverything(): void {
    // Slots are left out: asking for one is a commit, so two waiting processes would wake each other forever.
    for (const topic of this.#topics.keys()) if (topic.startsWith(topicOf("queue", ""))) this.#notifyTopic(topic);
    if (performance.now() >= this.#nextCheckAt) this.#checkAllRuns();
  }

  #notifyRun(run: Run, events: RunEvent[]): void {
    const watched = this.#runs.get(run.id);
    if (!watched || run.revision <= watched.revision) return;
    watched.revision = run.revision;
    watched.isStopped = isStopped(run.status);
    for (const listener of [...watched.listeners])
      if (isInterested(listener, run.status)) listener.changed(run, events);
  }

  #notifyTopic(topic: string): void {
    for (const listener of [...(this.#topics.get(topic) ?? [])]) listener();
  }

  #checkSoon(id: string): void {
    if (!this.#runs.has(id) || this.#hinted.add(id).size > 1) return;
    setImmediate(() => {
      const ids = this.#hinted;
      this.#hinted = new Set();
      this.#check(ids);
    });
  }

  async #poll(): Promise<void> {
    const timer = this.#timer;
    const pause = await this.#checkAllRuns();
    if (this.#timer === timer) this.#timer = setTimeout(() => this.#poll(), Math.max(this.#driver.pollMs, pause));
  }

  /** Checks every watched run, and returns the pause that keeps polling within its share of the time. */
  async #checkAllRuns(): Promise<number> {
    const start = performance.now();
    await this.#check(this.#runs.keys());
    const pause = Math.min((performance.now() - start) / POLL_SHARE, 5000);
    this.#nextCheckAt = performance.now() + pause;
    return pause;
  }

  #stopPolling(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
  }

  async #check(ids: Iterable<string>): Promise<void> {
    const watched = [...ids].filter((id) => this.#runs.has(id));
    const isChanged: Parameters<typeof changedRuns>[1] = ({ id, revision, status }) => {
      const { revision: told = revision, listeners = [] } = this.#runs.get(id) ?? {};
      if (revision > told) for (const listener of listeners) if (isInterested(listener, status)) return true;
      return false;
    };
    // Ignore read errors here, since writers report an outage and a watcher can simply keep waiting.
    const runs = watched.length === 0 ? [] : await this.#driver.read(changedRuns(watched, isChanged)).catch(() => []);
    for (const run of runs) this.#notifyRun(run, []);
  }
}

function isInterested({ onlyStops }: RunListener, status: RunStatus): boolean {
  return !onlyStops || isStopped(status);
}
