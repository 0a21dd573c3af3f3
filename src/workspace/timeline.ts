// Records the states that a workspace goes through in one run, and which work led from each to the next.
//
// While a rerun reuses work, it moves along the timeline without touching the disk. The files that it has reached are
// "pending", and the workspace writes them before anything really runs.
import { PawlError } from "../base/errors.ts";
import { canonicalJson } from "../base/json.ts";
import { Semaphore } from "../base/semaphore.ts";
import { merge } from "./compare/merge.ts";
import { listSome } from "./disk.ts";
import { Journal, type Mark, type Span, type State } from "./store/journal.ts";
import type { Store } from "./store/store.ts";
import type { Change } from "./store/trees.ts";

/** A change that no step made, from one checkpoint to another. */
export interface OutsideChange {
  from: string;
  to: string;
  /** An earlier rerun has merged this change, so a conflict now drops it instead of failing. */
  isMerged?: true;
  /** The user has accepted the folder as it is in `to`, including its HEAD. */
  isVouched?: true;
  /** The change is the run's own work, which `pawl land` brought in. */
  isLanded?: true;
}

/** The fields of a span that the interpreter supplies. */
export type SpanInfo = Pick<Span, "name" | "steps" | "key" | "handles" | "isLanding">;

/** Names a span of an earlier top-level run. */
export interface SpanRef {
  run: string;
  span: string;
}

export interface TimelineOptions {
  store: Store;
  env: NodeJS.ProcessEnv;
  journal: Journal;
  /** For a rerun, the outside changes that the earlier runs saw, oldest first. */
  inherited?: OutsideChange[];
  /** Matches the run's own source files, which are never compared or restored. */
  isExempt(name: string): boolean;
  /** For a worktree's timeline, the timeline of the run's own folder. */
  root?: Timeline;
  scan(): Promise<string>;
}

const KEEP_FILES = "Take that change back, or go on in the folder as it is with `pawl rerun --keep-files`.";

export class Timeline {
  readonly journal: Journal;
  /** The spans of earlier runs that this execution has reused. */
  readonly reused: Span[] = [];
  readonly #options: TimelineOptions;
  readonly #store: Store;
  readonly #earlier = new Map<string, Journal>();
  readonly #exclusive = new Semaphore(1);
  #outside: { marks: number; changes: OutsideChange[] } = { marks: 0, changes: [] };
  #nextProbe: Promise<void> | undefined;

  constructor(options: TimelineOptions) {
    this.#options = options;
    this.#store = options.store;
    this.journal = options.journal;
  }

  /** The checkpoint of the files that were last seen on the disk. */
  get onDisk(): string {
    return this.journal.marks.at(-1)?.checkpoint as string;
  }

  /** The checkpoint that the run has reached, whether or not it is on disk yet. */
  get current(): string {
    return this.journal.state.pending ?? this.onDisk;
  }

  /** The outside changes of this run and the runs that it repeats, oldest first. Changes to the index alone count. */
  get outsideChanges(): OutsideChange[] {
    return [...(this.#options.inherited ?? []), ...this.ownOutsideChanges];
  }

  get ownOutsideChanges(): OutsideChange[] {
    const { marks } = this.journal;
    if (this.#outside.marks < marks.length)
      this.#outside = {
        marks: marks.length,
        changes: [...this.#outside.changes, ...this.outsideChangesAfter(this.#outside.marks - 1)],
      };
    return this.#outside.changes;
  }

  /** Returns the outside changes that were found after the mark at this index. */
  outsideChangesAfter(index: number): OutsideChange[] {
    const marks = this.journal.marks.slice(Math.max(0, index));
    return marks.slice(1).flatMap(({ cause, checkpoint: to }, at) => {
      const from = (marks[at] as Mark).checkpoint;
      if ((cause !== "outside" && cause !== "land") || !this.differs(from, to)) return [];
      return { from, to, ...(cause === "land" && { isLanded: true as const }) };
    });
  }

  /** Returns the file changes between two checkpoints, leaving out the run's own source files. */
  changes(from: string, to: string): Change[] {
    return this.#store.changes(from, to).filter(({ name }) => !this.#options.isExempt(name));
  }

  /** Whether a file differs, or the index does under the same HEAD. */
  differs(from: string, to: string): boolean {
    return from !== to && (this.changes(from, to).length > 0 || this.#stagedChanges(from, to).length > 0);
  }

  /** Returns the commit that this one is an alias of, or else the commit itself. */
  originalOf(head: string, aliases = (this.#options.root ?? this).journal.state.aliases): string {
    return aliases[head] ?? head;
  }

  /** Whether two checkpoints would look the same to a step. */
  isAlike(a: string, b: string): boolean {
    if (a === b) return true;
    const [one, other] = [this.#store.read(a), this.#store.read(b)];
    return (
      this.originalOf(one.head) === this.originalOf(other.head) &&
      canonicalJson([one.repositories, one.folders]) === canonicalJson([other.repositories, other.folders]) &&
      !this.differs(a, b)
    );
  }

  update(changes: Partial<State>, ...more: (Mark | Span)[]): void {
    this.journal.put(...more, { ...this.journal.state, ...changes });
  }

  /**
   * Starts a span, or returns the one that an earlier execution started under this name. If one of `candidates` began
   * on the same files, the first such span is reused.
   */
  begin(info: SpanInfo, candidates: SpanRef[]): Promise<Span> {
    return this.#exclusive.run(async () => {
      const known = this.journal.spans.get(info.name);
      if (known) return known;
      // The previous work may have failed without taking a checkpoint.
      await this.#checkpointWork({ isOver: true });
      // Nothing is reused after an outside change during this run, since it could affect any step.
      for (const ref of this.ownOutsideChanges.length > 0 ? [] : candidates) {
        const old = this.#spanOf(ref);
        if (!old || !isReusableFor(old, info)) continue;
        const start = await this.#withOutsideChanges(old.merged[0]).catch(() => undefined);
        if (start !== undefined && this.isAlike(start, old.before)) return this.#reuse(info, old, ref.run, start);
      }
      await this.#catchUp();
      const merged = this.outsideChanges.length;
      const span: Span = { type: "span", ...info, before: this.current, merged: [merged, merged] };
      this.journal.put(span);
      return span;
    });
  }

  /** Whether work of an earlier run changed no file, and began on the same files as this shared span. */
  fitsInto(shared: Span, ref: SpanRef): boolean {
    const old = this.#spanOf(ref);
    const isUnchanged = old !== undefined && !old.isChanged && (old.key !== undefined || old.after !== undefined);
    const fits = isUnchanged && this.isAlike(shared.before, old.before);
    if (fits && !this.reused.includes(old)) this.reused.push(old);
    return fits;
  }

  /** Returns the pending checkpoint with every outside change merged in, without updating the journal. */
  withAllChanges(): Promise<string> {
    return this.#withOutsideChanges(this.outsideChanges.length);
  }

  /** Merges every outside change into the pending files. */
  catchUp(): Promise<void> {
    return this.#exclusive.run(() => this.#catchUp());
  }

  /** Records that this span's work is about to write. Any pending files must already be on disk. */
  touch(name: string): void {
    if (this.journal.state.working === name) return;
    const span = this.journal.spans.get(name);
    this.update({ working: name }, ...(span ? [this.#resumeSpan(span)] : []));
  }

  /**
   * Checks whether the work in a shared span has changed a file so far. Checking only at the end would miss a file that
   * one step creates and another removes, in which case neither step can be reused alone.
   */
  async probe(name: string): Promise<void> {
    if (this.journal.spans.get(name)?.isChanged) return;
    this.#nextProbe ??= this.#exclusive.run(() => {
      this.#nextProbe = undefined;
      return this.#checkpointWork({ isOver: false });
    });
    return this.#nextProbe;
  }

  /** Takes a checkpoint if any work may have written since the last one. `isOver` means that the work has stopped. */
  checkpointWork(how: { isOver: boolean }): Promise<void> {
    return this.#exclusive.run(() => this.#checkpointWork(how));
  }

  /** Ends a span whose work succeeded, or whose failure was tolerated. */
  end(name: string, { isSound }: { isSound: boolean }): Promise<void> {
    return this.#exclusive.run(async () => {
      const isWorking = this.journal.state.working === name;
      const checkpoint = isWorking ? await this.#options.scan() : undefined;
      const span = this.journal.spans.get(name);
      if (checkpoint) this.recordWork(checkpoint, { isOver: true }, { isClosed: true, isSound });
      else if (span && !span.isClosed)
        this.journal.put({ ...span, after: span.after ?? span.before, isClosed: true, isSound });
    });
  }

  /** Records a checkpoint as the result so far of the work in progress. */
  recordWork(checkpoint: string, { isOver }: { isOver: boolean }, info: Partial<Span> = {}): void {
    const { working } = this.journal.state;
    const span = this.journal.spans.get(working ?? "");
    const items: (Mark | Span)[] = [];
    if (checkpoint !== this.onDisk) items.push({ type: "mark", cause: "work", checkpoint, span: working });
    if (span) {
      const isChanged = span.isChanged || !this.isAlike(span.before, checkpoint) || undefined;
      items.push({
        ...span,
        ...info,
        after: checkpoint,
        isChanged,
        merged: [span.merged[0], this.outsideChanges.length],
      });
    }
    this.update(isOver ? { working: undefined, isHandedOut: undefined } : {}, ...items);
  }

  /** Merges outside changes into a checkpoint. A conflict throws, unless the change was merged or accepted before. */
  async withChanges(start: string, changes: OutsideChange[], advice = KEEP_FILES): Promise<string> {
    const { trees } = this.#store;
    let id = start;
    for (const { from, to, isMerged, isVouched } of joinConsecutive(changes)) {
      const since = this.#store.collections;
      const [ours, base, theirs] = [this.#store.read(id), this.#store.read(from), this.#store.read(to)];
      const request = { base, ours, theirs, changes: this.changes(from, to) };
      const { checkpoint, conflicts } = await merge(this.#store, this.#options.env, request);
      if (conflicts.length > 0 && !isMerged && !isVouched) throw conflictError(conflicts, advice);
      const staged = ours.head === base.head ? trees.apply(ours.staged, this.#stagedChanges(from, to)) : ours.staged;
      const { head, branch, repositories, ignored } = theirs;
      const git = isVouched ? { head, branch, repositories, ignored, staged: theirs.staged } : { staged };
      id = this.#store.save(this.journal.run, { ...checkpoint, ...git }, since);
    }
    return id;
  }

  async #checkpointWork(how: { isOver: boolean }): Promise<void> {
    if (this.journal.state.working !== undefined) this.recordWork(await this.#options.scan(), how);
  }

  #resumeSpan(span: Span): Span {
    const count = this.outsideChanges.length;
    const last = this.journal.marks.findLast(({ cause }) => cause === "work");
    // A refused landing wrote nothing, and others may have landed since, so its span starts afresh.
    if (span.isLanding && last?.span !== span.name)
      return { ...span, before: this.onDisk, after: undefined, isChanged: undefined, merged: [count, count] };
    // In a rerun the span began on pending files, which contain the earlier run's source files.
    const before = span.after === undefined && this.isAlike(span.before, this.onDisk) ? this.onDisk : span.before;
    return { ...span, before, isChanged: span.isChanged || span.merged[0] !== count || undefined, isClosed: undefined };
  }

  #stagedChanges(from: string, to: string): Change[] {
    const [old, now] = [this.#store.read(from), this.#store.read(to)];
    const changes = old.head === now.head ? this.#store.trees.changes(old.staged, now.staged) : [];
    return changes.filter(({ name }) => !this.#options.isExempt(name));
  }

  #spanOf({ run, span }: SpanRef): Span | undefined {
    const journal = this.#earlier.get(run) ?? new Journal(this.#store.database, run, this.journal.workspace);
    this.#earlier.set(run, journal);
    return journal.state.working === span ? undefined : journal.spans.get(span);
  }

  get #merged(): number {
    const { pending, merged } = this.journal.state;
    return pending === undefined ? this.outsideChanges.length : merged;
  }

  #withOutsideChanges(count: number): Promise<string> {
    return this.withChanges(this.current, this.outsideChanges.slice(this.#merged, count));
  }

  async #catchUp(): Promise<void> {
    const merged = this.outsideChanges.length;
    if (this.#merged < merged) this.update({ pending: await this.#withOutsideChanges(merged), merged });
  }

  /**
   * Returns the end of an earlier span as if it had begun on `start`. The two starting points are alike, so they differ
   * at most in the run's source files and in a commit by the user.
   */
  #rebaseEnd(start: string, { before, after = before }: Span): string {
    if (start === before) return after;
    const { trees } = this.#store;
    const [old, now, end] = [this.#store.read(before), this.#store.read(start), this.#store.read(after)];
    const sources = trees.changes(old.files, now.files).filter(({ name }) => this.#options.isExempt(name));
    const staged = trees.apply(now.staged, trees.changes(old.staged, end.staged));
    const git = end.head === old.head ? { head: now.head, staged } : {};
    return this.#store.save(this.journal.run, { ...end, ...git, files: trees.apply(end.files, sources) });
  }

  #reuse(info: SpanInfo, old: Span, run: string, start: string): Span {
    const { merged, isChanged } = old;
    // Every difference between a worktree and its origin lands, so it must not keep the earlier run's source files.
    const [before, after = before] = this.#options.root
      ? [start, this.#rebaseEnd(start, old)]
      : [old.before, old.after];
    const span: Span = {
      type: "span",
      ...info,
      before,
      after,
      merged,
      isChanged,
      isClosed: true,
      isSound: true,
      reusedFrom: run,
    };
    this.reused.push(old);
    this.update({ pending: after, merged: Math.max(this.#merged, merged[1]) }, span);
    return span;
  }
}

/**
 * Work from a shared span can be reused alone only if the span changed no file. A whole shared span can be reused if it
 * has the same key and succeeded.
 */
function isReusableFor(old: Span, { key }: SpanInfo): boolean {
  if (key !== undefined) return old.key === key && old.isClosed === true && old.isSound === true;
  return old.key === undefined ? old.after !== undefined : !old.isChanged;
}

/** Joins consecutive changes into one, so that an edit which was later reverted causes no conflict. */
function joinConsecutive(changes: OutsideChange[]): OutsideChange[] {
  const result: OutsideChange[] = [];
  for (const change of changes) {
    const last = result.at(-1);
    if (last?.to === change.from && last.isMerged === change.isMerged && last.isVouched === change.isVouched)
      result[result.length - 1] = { ...last, to: change.to };
    else result.push(change);
  }
  return result;
}

function conflictError(conflicts: string[], advice: string): PawlError {
  const message = `A change that no step made conflicts with the files that would be put back, in ${listSome(conflicts)}`;
  return new PawlError("TREE_CHANGED", message, { hint: `Nothing was written. ${advice}` });
}
