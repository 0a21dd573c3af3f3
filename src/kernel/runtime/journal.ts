import type { EventBody, RunEvent } from "../state/events.ts";
import type { Operation } from "../state/operation.ts";
import { owned, type Position } from "../state/owner.ts";
import { holds, type Run } from "../state/run.ts";
import type { Transaction } from "../state/transaction.ts";
import type { Store } from "../store/store.ts";
import type { Activity } from "./activity.ts";

/** More work for the same transaction. It is done only if the lease still holds. */
export type ExtraWrite = (tx: Transaction, run: Run) => Operation<void> | void;

/** When a wait really ended, and the number of the signal event that ended it. */
export type WaitEnd = [at: number, seq: number];

interface JournalEntry {
  event?: EventBody;
  also?: ExtraWrite;
  endedAt?: WaitEnd;
  /** If this condition is false in the transaction, the entry is dropped and its `seq` is 0. */
  onlyIf?(tx: Transaction): Operation<boolean>;
  committed?(seq: number): void;
}

interface JournalListener {
  incoming(event: RunEvent): void;
  lost(): void;
}

interface Written {
  /** The events that others have appended since the owner last read the feed. */
  incoming: RunEvent[];
  /** The event number of each entry. */
  seqs: number[];
  seen: number;
}

const NOW: WaitEnd = [Number.MAX_SAFE_INTEGER, 0];

/** Whether a `step.started` event is obsolete, because its atomic step's result was stored before it. */
function isObsoleteStart(event: EventBody | undefined, incoming: RunEvent[]): boolean {
  return (
    event?.type === "step.started" &&
    incoming.some(({ type, name }) => type === "step.completed" && name === event.name)
  );
}

/**
 * Writes the owner's events to its run's feed and reads back those of others. Pending entries share one transaction.
 */
export class Journal {
  readonly position: Position;
  readonly #store: Store;
  readonly #activity: Activity;
  readonly #listener: JournalListener;
  readonly #pending = new Set<JournalEntry>();
  #isFlushRequested = false;
  #isClosed = false;
  #flushing: Promise<void> | undefined;
  /** The run as it was last seen in the store. */
  #stored: Run;

  constructor(run: Run, store: Store, activity: Activity, listener: JournalListener) {
    this.position = { id: run.id, epoch: run.epoch, seen: run.seq };
    this.#stored = run;
    this.#store = store;
    this.#activity = activity;
    this.#listener = listener;
  }

  /** Whether any event is not yet durable. */
  get hasUnwritten(): boolean {
    return this.#pending.size > 0 || this.#flushing !== undefined;
  }

  /** Resolves with the event's number once it is durable. It never resolves if the lease is lost. */
  commit(
    event: EventBody,
    { also, endedAt, onlyIf }: Pick<JournalEntry, "also" | "endedAt" | "onlyIf"> = {},
  ): Promise<number> {
    return new Promise((committed) => {
      if (this.#isClosed) return;
      this.#pending.add({ event, also, endedAt, onlyIf, committed });
      this.flush();
    });
  }

  /** Adds work to the next commit without adding an event. It resolves as `commit` does. */
  attach(also: ExtraWrite): Promise<void> {
    return new Promise((resolve) => {
      if (this.#isClosed) return;
      this.#pending.add({ also, committed: () => resolve() });
      this.flush();
    });
  }

  /** Commits the run's end after all pending entries. Returns false if the lease was lost first. */
  async commitFinal(end: ExtraWrite): Promise<boolean> {
    let written = false;
    this.#pending.add({ also: end, committed: () => (written = true) });
    this.#isClosed = true;
    await this.flush();
    return written;
  }

  /** Adds an event to the next commit without starting one. Until then, the returned function withdraws the event. */
  appendLater(event: EventBody): () => void {
    const entry = { event };
    if (!this.#isClosed) this.#pending.add(entry);
    return () => this.#pending.delete(entry);
  }

  /** Writes the pending entries, fetches incoming events and checks that the lease still holds. It never rejects. */
  flush(): Promise<void> {
    this.#isFlushRequested = true;
    this.#flushing ??= this.#activity.busyWith(this.#drain());
    return this.#flushing;
  }

  /** Remembers the stored state of the run, and flushes if that shows a new event or a lost lease. */
  notice(stored: Run): void {
    this.#stored = stored;
    if (!this.#flushing && this.#isOutOfDate()) this.flush();
  }

  #isOutOfDate(): boolean {
    const { position } = this;
    const isNewer = this.#stored.epoch >= position.epoch && !this.#isClosed;
    return isNewer && (this.#stored.seq > position.seen || !holds(position, this.#stored));
  }

  async #drain(): Promise<void> {
    try {
      while ((this.#isFlushRequested || this.#isOutOfDate()) && (await this.#writeBatch()));
    } catch (error) {
      this.#activity.fail(error);
    }
    this.#flushing = undefined;
  }

  /** Writes the pending entries in one transaction. Returns false if the lease is lost. */
  async #writeBatch(): Promise<boolean> {
    let batch: JournalEntry[] | undefined;
    const written = await this.#store.write((tx) => {
      batch ??= this.#takeBatch();
      return this.#write(tx, batch);
    });
    if (!written) {
      if (!this.#isClosed) this.#listener.lost();
      return false;
    }
    this.position.seen = written.seen;
    for (const entry of this.#pending) if (isObsoleteStart(entry.event, written.incoming)) this.#pending.delete(entry);
    for (const event of written.incoming) this.#listener.incoming(event);
    for (const [index, entry] of (batch as JournalEntry[]).entries()) entry.committed?.(written.seqs[index] as number);
    return true;
  }

  /**
   * Takes the pending entries. Waits that ended while the run was parked are sorted by when they ended, not by code
   * order.
   */
  #takeBatch(): JournalEntry[] {
    const batch = [...this.#pending];
    this.#pending.clear();
    this.#isFlushRequested = false;
    return batch.sort(({ endedAt: a = NOW }, { endedAt: b = NOW }) => a[0] - b[0] || a[1] - b[1]);
  }

  *#write(tx: Transaction, batch: JournalEntry[]): Operation<Written | undefined> {
    const run = yield* owned(tx, this.position);
    if (!run) return undefined;
    const incoming = run.seq > this.position.seen ? yield* tx.feed(run, this.position.seen) : [];
    const seqs: number[] = [];
    const more: ExtraWrite[] = [];
    for (const { event, also, onlyIf } of batch) {
      const isWanted = onlyIf ? yield* onlyIf(tx) : !isObsoleteStart(event, incoming);
      seqs.push(event && isWanted ? tx.append(run, event) : 0);
      if (also && isWanted) more.push(also);
    }
    const seen = run.seq;
    for (const also of more) yield* also(tx, run) ?? [];
    return { incoming, seqs, seen };
  }
}
