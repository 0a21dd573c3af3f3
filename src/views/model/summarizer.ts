import { type Change, type CommitListener, isStopped, type Kernel, type Run } from "../../kernel/index.ts";
import { RunReader, SUMMARIZED_FROM } from "./reader.ts";

/** Reading this many events takes about as long as starting Pawl. */
const EVENTS_BETWEEN_SUMMARIES = 2000;
/** A large summary is stored less often, so that storing it stays a small part of the run's work. */
const SUMMARY_CHARACTERS_PER_EVENT = 50;

interface Followed {
  reader?: RunReader;
  /** How many events the run had when this process began to follow it. */
  from: number;
  /** The sequence number at which the next summary is due. */
  dueAt: number;
  /** The run as it was when a summary last became due. */
  wanted?: Run;
  storing?: Promise<void>;
}

/** Stores summaries of the long runs that this process executes, so that nobody has to read all of their events. */
export class Summarizer implements CommitListener {
  readonly #kernel: () => Kernel;
  readonly #runs = new Map<string, Followed>();

  constructor(kernel: () => Kernel) {
    this.#kernel = kernel;
  }

  committed(changes: Change[]): void {
    for (const { before, run, events } of changes) {
      const followed = run.seq < SUMMARIZED_FROM ? undefined : this.#follow(before, run);
      if (!followed) continue;
      const model = followed.storing ? undefined : followed.reader?.model;
      if (model && events[0]?.seq === model.state.seq + 1) for (const event of events) model.apply(event);
      // A run that parks after each of its steps must not pay for a summary each time.
      const hasGrown = Math.floor(run.seq / SUMMARIZED_FROM) > Math.floor(followed.from / SUMMARIZED_FROM);
      if (isReleased(run) ? hasGrown : run.seq >= followed.dueAt) {
        followed.wanted = { ...run };
        followed.storing ??= this.#store(run.id, followed);
      } else if (isReleased(run)) this.#runs.delete(run.id);
    }
  }

  async close(): Promise<void> {
    await Promise.all([...this.#runs.values()].map(({ storing }) => storing));
  }

  /** Only a run's owner follows it, so that a process that signals or cancels the run need not read its events. */
  #follow(before: Run | undefined, { id, seq }: Run): Followed | undefined {
    if (!this.#runs.has(id) && before?.owner === this.#kernel().owner)
      this.#runs.set(id, { from: before.seq, dueAt: seq + EVENTS_BETWEEN_SUMMARIES });
    return this.#runs.get(id);
  }

  async #store(id: string, followed: Followed): Promise<void> {
    const kernel = this.#kernel();
    for (let run = followed.wanted; run; run = followed.wanted) {
      followed.wanted = undefined;
      followed.dueAt = Number.POSITIVE_INFINITY;
      let size = 0;
      try {
        followed.reader ??= await RunReader.open(kernel, run);
        const { state } = await followed.reader.read();
        const summary = followed.reader.summarize();
        size = summary.length;
        await kernel.putSummary(id, summary);
        run.seq = state.seq;
      } catch {
        // Ignore the error, since views can read the events instead and writers report an outage.
        followed.reader = undefined;
      }
      followed.dueAt = run.seq + Math.max(EVENTS_BETWEEN_SUMMARIES, size / SUMMARY_CHARACTERS_PER_EVENT);
      if (isReleased(run) && !followed.wanted) this.#runs.delete(id);
    }
    followed.storing = undefined;
  }
}

function isReleased({ status, owner }: Run): boolean {
  return owner === null || isStopped(status);
}
