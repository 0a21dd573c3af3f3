import type { EventBody, RunEvent } from "../state/events.ts";
import type { Operation } from "../state/operation.ts";
import { type Appended, append, type Position } from "../state/owner.ts";
import { addUsage, type Run, type Usage } from "../state/run.ts";
import type { Write } from "../store/store.ts";
import type { Group } from "./group.ts";

interface Entry {
  event: EventBody;
  /** More to do in the same transaction, if the lease holds. */
  also?: Write<void>;
  committed?(seq: number): void;
}

interface Listener {
  mail(event: RunEvent): void;
  lost(): void;
}

/** An owner's way into its run's feed. All that is waiting goes in with one statement on the run's row. */
export class Journal {
  readonly position: Position;
  readonly #group: Group;
  readonly #listener: Listener;
  readonly #waiting = new Set<Entry>();
  #usage: Usage;
  #wanted = false;
  #sealed = false;
  #flushing: Promise<void> | undefined;

  constructor(run: Run, group: Group, listener: Listener) {
    this.position = { id: run.id, epoch: run.epoch, seen: run.seq };
    this.#usage = run.usage;
    this.#group = group;
    this.#listener = listener;
  }

  /** Whether any event is not yet durable. */
  get isBehind(): boolean {
    return this.#waiting.size > 0 || this.#flushing !== undefined;
  }

  /** Resolves with the event's number once it is durable, and never if the lease is lost. */
  commit(event: EventBody, { usage, also }: { usage?: Usage; also?: Write<void> } = {}): Promise<number> {
    if (usage) this.#usage = addUsage(this.#usage, usage);
    return new Promise((committed) => {
      if (this.#sealed) return;
      this.#waiting.add({ event, also, committed });
      this.flush();
    });
  }

  /** Commits the run's last event, after all that is waiting. False means that the lease was lost first. */
  async seal(event: EventBody, also: Write<void>): Promise<boolean> {
    let written = false;
    this.#waiting.add({ event, also, committed: () => (written = true) });
    this.#sealed = true;
    await this.flush();
    return written;
  }

  /** Adds an event to whichever commit comes next. The function that it returns withdraws the event until then. */
  mention(event: EventBody): () => void {
    const entry = { event };
    if (!this.#sealed) this.#waiting.add(entry);
    return () => this.#waiting.delete(entry);
  }

  /** Writes what is waiting, fetches the mail, and finds out whether the lease still holds. It never rejects. */
  flush(): Promise<void> {
    this.#wanted = true;
    this.#flushing ??= this.#group.busyWith(this.#drain());
    return this.#flushing;
  }

  async #drain(): Promise<void> {
    try {
      while (this.#wanted) await this.#writeBatch();
    } catch (error) {
      this.#group.fail(error);
    }
    this.#flushing = undefined;
  }

  async #writeBatch(): Promise<void> {
    let batch: Entry[] = [];
    const appended = await this.#group.store.write((now) => {
      batch = [...this.#waiting];
      this.#waiting.clear();
      this.#wanted = false;
      return this.#write(batch, now);
    });
    if (!appended) return this.#sealed ? undefined : this.#listener.lost();
    this.position.seen = appended.base + batch.length;
    for (const [index, entry] of batch.entries()) entry.committed?.(appended.base + index + 1);
    for (const event of appended.mail) this.#listener.mail(event);
  }

  *#write(batch: Entry[], now: number): Operation<Appended | undefined> {
    const events = batch.map(({ event }) => event);
    const appended = yield* append(this.position, events, this.#usage, now);
    if (appended) for (const { also } of batch) if (also) yield* also(now);
    return appended;
  }
}
