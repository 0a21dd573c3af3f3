import { sha256 } from "../../base/json.ts";
import type { EventBody, RunEvent } from "./events.ts";
import { type LongList, withValue } from "./long-list.ts";
import type { Operation } from "./operation.ts";
import { IN_PARTS, MAX_PART_LENGTH, type PartList, splitIntoParts } from "./parts.ts";
import { findRun, readEvents, runNotFound } from "./reads.ts";
import { type ChunkRow, checksumOf, type EventRow, intact, RUN_FIELDS, type WaitRow } from "./rows.ts";
import { addUsage, type Run } from "./run.ts";
import { getTrees, treesAmong } from "./trees.ts";

/**
 * A state transition. It may run more than once before it commits, so it must have no effect outside the transaction.
 * If it throws, it must do so before it changes anything.
 */
export type Write<Result> = (tx: Transaction) => Operation<Result>;

/** A run as it was read, unless it is new, and as it is now. */
export interface Change {
  before: Run | undefined;
  run: Run;
  /** The events that this transaction added. */
  events: RunEvent[];
}

// A longer value would overflow its row anyway. It is stored by hash, and so only once however many events carry it.
const MAX_INLINE_LENGTH = 768;

/**
 * Collects the changes that the transitions of one commit make. They change runs as plain objects and add events here.
 * The driver then saves everything at once, provided that each run still has the revision and creation time that were
 * read. The creation time matters because an idempotency key can reuse the id of a removed run, whose revisions start
 * again.
 */
export class Transaction {
  readonly now: number;
  readonly events: EventRow[] = [];
  /**
   * The blobs to store, by hash. Storing one again repairs a damaged copy. The lazy ones are cheap only if called in
   * order.
   */
  readonly blobs = new Map<string, string | (() => string)>();
  readonly uses: { run: string; hash: string }[] = [];
  /** The waits that have begun or ended, by run and step. */
  readonly waits = new Map<string, WaitRow>();
  readonly chunks: ChunkRow[] = [];
  /** The next offset of each stream that has been written to, by run and step. */
  readonly streamEnds = new Map<string, number>();
  /** Whether to store each value in its event's row, however long it is. */
  inlinesValues = false;
  /** The topics that other processes are notified of after the commit. `topicOf` makes them. */
  readonly topics = new Set<string>();
  readonly #changes = new Map<string, Change>();
  readonly #cached: ReadonlyMap<string, Run>;

  /**
   * The runs in `cached` need no read. They may be stale, so each one that is used is also saved, which checks its
   * revision.
   */
  constructor(now: number, cached: ReadonlyMap<string, Run> = new Map()) {
    this.now = now;
    this.#cached = cached;
  }

  *find(id: string): Operation<Run | undefined> {
    const open = this.#changes.get(id)?.run;
    if (open) return open;
    const cached = this.#cached.get(id);
    if (cached) return this.touch(this.open(cached));
    const found = yield* findRun(id);
    return found && this.open(found);
  }

  *get(id: string): Operation<Run> {
    return (yield* this.find(id)) ?? runNotFound(id);
  }

  /** Whether a transition has read or made this run. */
  has(id: string): boolean {
    return this.#changes.has(id);
  }

  /** Returns the runs that transitions have read or created. */
  runs(): Run[] {
    return Array.from(this.#changes.values(), ({ run }) => run);
  }

  /** Adds a run from a query to this transaction, and returns the copy that transitions may change. */
  open(read: Run): Run {
    const change = this.#changes.get(read.id) ?? { before: read, run: { ...read }, events: [] };
    this.#changes.set(read.id, change);
    return change.run;
  }

  add(run: Run): Run {
    this.#changes.set(run.id, { before: undefined, run, events: [] });
    return run;
  }

  /** Forces the run to be saved, so that the commit fails if another process has changed it since it was read. */
  touch(run: Run): Run {
    run.revision = (this.#of(run).before?.revision ?? 0) + 1;
    return run;
  }

  /** Returns a run and its descendants, parents first. */
  *tree(root: Run): Operation<Run[]> {
    for (const stored of (yield* getTrees([root.id])).map(intact)) this.open(stored);
    return treesAmong(this.runs())(root);
  }

  /** Stores text under its SHA-256, until every run that has kept it is removed. */
  keep(run: string, body: string): string {
    const hash = sha256(body);
    this.blobs.set(hash, body);
    this.uses.push({ run, hash });
    return hash;
  }

  append(run: Run, event: EventBody): number {
    const { type, name = null, data, list } = event;
    const seq = ++run.seq;
    const stored = list ? this.#storeList(run.id, list) : this.#store(run.id, event.value ?? null);
    const text = data === undefined ? null : JSON.stringify(data);
    const row = {
      run: run.id,
      seq,
      at: this.now,
      type,
      name,
      data: text,
      value: stored.value,
      blob: stored.blob,
      checksum: 0,
    };
    row.checksum = checksumOf(row);
    this.events.push(row);
    const added = { ...event, seq, at: this.now };
    this.#of(run).events.push(list ? withValue(added, list) : added);
    if (event.type !== "note" && event.data && "usage" in event.data && event.data.usage)
      run.usage = addUsage(run.usage, event.data.usage);
    return seq;
  }

  /** Yields the blobs to store, producing each text only when it is needed. */
  *blobTexts(): Iterable<[hash: string, body: string]> {
    for (const [hash, body] of this.blobs) yield [hash, typeof body === "string" ? body : body()];
  }

  /** Returns the run's events after this number, including those that are not yet committed. */
  *feed(run: Run, after: number): Operation<RunEvent[]> {
    const { before, events } = this.#of(run);
    const limit = (before?.seq ?? 0) - after;
    const stored = limit > 0 ? yield* readEvents(run.id, { after, limit, values: true }) : [];
    return [...stored, ...events.filter(({ seq }) => seq > after)];
  }

  /** Returns the runs to save. The driver calls this once, after the last transition. */
  finish(): Change[] {
    const changed = [...this.#changes.values()].filter(
      ({ before, run }) => !before || RUN_FIELDS.some((field) => run[field] !== before[field]),
    );
    for (const { run } of changed) {
      this.touch(run).updatedAt = this.now;
      if (run.queue !== null && run.owner === null && run.dueAt !== null) this.topics.add(topicOf("queue", run.queue));
    }
    return changed;
  }

  /** Stores a value, and returns the cells of the event's row that hold it or refer to it. */
  #store(run: string, value: string | null): Pick<EventRow, "value" | "blob"> {
    if (value === null || value.length <= MAX_INLINE_LENGTH || this.inlinesValues) return { value, blob: null };
    if (value.length <= MAX_PART_LENGTH) return { value: null, blob: this.keep(run, value) };
    const hashes = splitIntoParts(value).map((part) => this.keep(run, part));
    return { value: JSON.stringify({ bytes: Buffer.byteLength(value), hashes } satisfies PartList), blob: IN_PARTS };
  }

  #storeList(run: string, { pieces, bytes }: LongList): Pick<EventRow, "value" | "blob"> {
    let made: { piece: () => string; text: string } | undefined;
    const textOf = (piece: () => string): string => {
      if (made?.piece !== piece) made = { piece, text: piece() };
      return made.text;
    };
    const hashes = pieces.flatMap((piece) => {
      let offset = 0;
      return splitIntoParts(piece()).map((part) => {
        const [hash, start, end] = [this.keep(run, part), offset, offset + part.length];
        this.blobs.set(hash, () => textOf(piece).slice(start, end));
        offset = end;
        return hash;
      });
    });
    return { value: JSON.stringify({ bytes, hashes } satisfies PartList), blob: IN_PARTS };
  }

  #of(run: Run): Change {
    return this.#changes.get(run.id) as Change;
  }
}

export function topicOf(kind: "run" | "queue" | "slot", name: string): string {
  return `${kind} ${name}`;
}
