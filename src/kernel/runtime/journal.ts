import type { EventBody, RunEvent } from "../state/events.ts";
import type { Operation } from "../state/operation.ts";
import { owned, type Position } from "../state/owner.ts";
import { holds, type Run } from "../state/run.ts";
import type { Transaction } from "../state/transaction.ts";
import type { Store } from "../store/store.ts";
import type { Activity } from "./activity.ts";

/** More to do in the same transaction, if the lease holds. */
export type Also = (tx: Transaction, run: Run) => Operation<void> | void;

/** When a wait really ended, and the number of its signal's event. */
export type Moment = [at: number, seq: number];

interface Entry {
  event?: EventBody;
  also?: Also;
  moment?: Moment;
  /** If this is false in the transaction, the entry is dropped, and its number is 0. */
  onlyIf?(tx: Transaction): Operation<boolean>;
  committed?(seq: number): void;
}

interface Listener {
  mail(event: RunEvent): void;
  lost(): void;
}

interface Written {
  /** What others have posted since the owner last looked. */
  mail: RunEvent[];
  /** Of each entry. */
  seqs: number[];
  seen: number;
}

const NOW: Moment = [Number.MAX_SAFE_INTEGER, 0];

/** The record of an atomic step comes as mail, and may be there before the mention of its start is written. */
function isOvertaken(event: EventBody | undefined, mail: RunEvent[]): boolean {
  return (
    event?.type === "step.started" && mail.some(({ type, name }) => type === "step.completed" && name === event.name)
  );
}

/** An owner's way into its run's feed. All that is waiting goes into one transaction. */
export class Journal {
  readonly position: Position;
  readonly #store: Store;
  readonly #activity: Activity;
  readonly #listener: Listener;
  readonly #waiting = new Set<Entry>();
  #wanted = false;
  #isClosed = false;
  #flushing: Promise<void> | undefined;
  /** The run as it was last seen in the store. */
  #stored: Run;

  constructor(run: Run, store: Store, activity: Activity, listener: Listener) {
    this.position = { id: run.id, epoch: run.epoch, seen: run.seq };
    this.#stored = run;
    this.#store = store;
    this.#activity = activity;
    this.#listener = listener;
  }

  /** Whether any event is not yet durable. */
  get isBehind(): boolean {
    return this.#waiting.size > 0 || this.#flushing !== undefined;
  }

  /** Resolves with the event's number once it is durable, and never if the lease is lost. */
  commit(event: EventBody, { also, moment, onlyIf }: Pick<Entry, "also" | "moment" | "onlyIf"> = {}): Promise<number> {
    return new Promise((committed) => {
      if (this.#isClosed) return;
      this.#waiting.add({ event, also, moment, onlyIf, committed });
      this.flush();
    });
  }

  /** Has this done in the next commit, with no event. It resolves as `commit` does. */
  attach(also: Also): Promise<void> {
    return new Promise((resolve) => {
      if (this.#isClosed) return;
      this.#waiting.add({ also, committed: () => resolve() });
      this.flush();
    });
  }

  /** Commits the run's end, after all that is waiting. False means that the lease was lost first. */
  async commitFinal(end: Also): Promise<boolean> {
    let written = false;
    this.#waiting.add({ also: end, committed: () => (written = true) });
    this.#isClosed = true;
    await this.flush();
    return written;
  }

  /** Adds an event to whichever commit comes next. The function that it returns withdraws the event until then. */
  mention(event: EventBody): () => void {
    const entry = { event };
    if (!this.#isClosed) this.#waiting.add(entry);
    return () => this.#waiting.delete(entry);
  }

  /** Writes what is waiting, fetches the mail, and finds out whether the lease still holds. It never rejects. */
  flush(): Promise<void> {
    this.#wanted = true;
    this.#flushing ??= this.#activity.busyWith(this.#drain());
    return this.#flushing;
  }

  /** Takes note of the run as the store has it. */
  notice(stored: Run): void {
    this.#stored = stored;
    if (!this.#flushing && this.#hasNews()) this.flush();
  }

  #hasNews(): boolean {
    const { position } = this;
    const isNewer = this.#stored.epoch >= position.epoch && !this.#isClosed;
    return isNewer && (this.#stored.seq > position.seen || !holds(position, this.#stored));
  }

  async #drain(): Promise<void> {
    try {
      while ((this.#wanted || this.#hasNews()) && (await this.#writeBatch()));
    } catch (error) {
      this.#activity.fail(error);
    }
    this.#flushing = undefined;
  }

  /** False when the lease is lost. */
  async #writeBatch(): Promise<boolean> {
    let batch: Entry[] | undefined;
    const written = await this.#store.write((tx) => {
      batch ??= this.#takeBatch();
      return this.#write(tx, batch);
    });
    if (!written) {
      if (!this.#isClosed) this.#listener.lost();
      return false;
    }
    this.position.seen = written.seen;
    for (const entry of this.#waiting) if (isOvertaken(entry.event, written.mail)) this.#waiting.delete(entry);
    for (const event of written.mail) this.#listener.mail(event);
    for (const [index, entry] of (batch as Entry[]).entries()) entry.committed?.(written.seqs[index] as number);
    return true;
  }

  /** Waits that ended while the run was away are recorded in the order in which they ended, and not that of the code. */
  #takeBatch(): Entry[] {
    const batch = [...this.#waiting];
    this.#waiting.clear();
    this.#wanted = false;
    return batch.sort(({ moment: a = NOW }, { moment: b = NOW }) => a[0] - b[0] || a[1] - b[1]);
  }

  *#write(tx: Transaction, batch: Entry[]): Operation<Written | undefined> {
    const run = yield* owned(tx, this.position);
    if (!run) return undefined;
    const mail = run.seq > this.position.seen ? yield* tx.feed(run, this.position.seen) : [];
    const seqs: number[] = [];
    const more: Also[] = [];
    for (const { event, also, onlyIf } of batch) {
      const isWanted = onlyIf ? yield* onlyIf(tx) : !isOvertaken(event, mail);
      seqs.push(event && isWanted ? tx.append(run, event) : 0);
      if (also && isWanted) more.push(also);
    }
    const seen = run.seq;
    for (const also of more) yield* also(tx, run) ?? [];
    return { mail, seqs, seen };
  }
}
