// Tells the changes that no step made from those that steps did.
import { lstatOf, parentsOf } from "./disk.ts";
import { Journal, type Span } from "./store/journal.ts";
import type { Store } from "./store/store.ts";
import { type Change, isSameEntry } from "./store/trees.ts";

/** A file that is gone was removed no later than its nearest folder was last written. */
function modifiedAt(top: string, name: string): number {
  const found = [name, ...parentsOf(name).reverse(), ""].map((each) => lstatOf(top, each)).find(Boolean);
  return found?.ctimeMs ?? 0;
}

/** After a kill: the folder as it is now, less what was modified after the last unit had ended. */
export function asLeftAt(store: Store, run: string, top: string, last: string, now: string, endedAt: number): string {
  const [old, found] = [store.read(last), store.read(now)];
  const undoLater = (from: string, to: string): string => {
    const later = store.trees.changes(from, to).filter(({ name }) => modifiedAt(top, name) > endedAt);
    return store.trees.apply(
      to,
      later.map(({ name, from: entry }) => ({ name, to: entry })),
    );
  };
  const [files, ignored] = [undoLater(old.files, found.files), undoLater(old.ignored, found.ignored)];
  return store.save(run, { ...found, files, ignored });
}

/** The changes that a run's own work made, in order. */
export function workOf(store: Store, { spans }: Journal): Change[] {
  return [...spans.values()].flatMap(({ before, after }) => (after ? store.changes(before, after) : []));
}

/** The other run whose work has given one of these files the content that it has now, since this run last looked. */
export function otherWriter(
  store: Store,
  run: string,
  changes: Change[],
): { run: string; names: string[] } | undefined {
  const sql = `SELECT DISTINCT run FROM journal WHERE workspace = '' AND run <> ?1
    AND seq > (SELECT max(seq) FROM journal WHERE run = ?1)`;
  for (const { run: other } of changes.length > 0 ? store.database.query<{ run: string }>(sql, run) : []) {
    const journal = new Journal(store.database, other);
    const left = new Set(workOf(store, journal).map(({ name, to }) => `${to?.id} ${name}`));
    // A run that was killed at work has no checkpoint of what it wrote.
    const isItsWork = ({ name, to }: Change): boolean =>
      journal.state.working !== undefined || left.has(`${to?.id} ${name}`);
    const names = changes.filter(isItsWork).map(({ name }) => name);
    if (names.length > 0) return { run: other, names };
  }
  return undefined;
}

/** `name` is a step's path, or that of one of its units. */
export function isOfStep(span: Span, name: string): boolean {
  const isUnder = (path: string, marks: RegExp): boolean =>
    path.startsWith(name) && marks.test(path.slice(name.length));
  return span.steps.some((path) => isUnder(path, /^(\/|$)/)) || isUnder(span.name, /^([#@[/]|$)/);
}

function written(store: Store, { before, after = before }: Span): { saved: Change[]; ignored: Change[] } {
  return { saved: store.changes(before, after), ignored: store.ignoredChanges(before, after) };
}

export interface Undone {
  step: string;
  handler: string;
  names: string[];
  isIgnored: boolean;
}

/** The first finished work whose files an `if` step has changed as the run stopped, and that is not back as it was. */
export function undoneByHandlers(store: Store, journal: Journal, now: string): Undone | undefined {
  const spans = [...journal.spans.values()];
  const { files } = store.read(now);
  for (const [index, handler] of spans.entries()) {
    if (handler.handles !== "failure" || index < (journal.state.vouchedSpans ?? 0)) continue;
    const { saved, ignored } = written(store, handler);
    const standing = saved.filter(({ name, from }) => !isSameEntry(store.trees.file(files, name), from));
    const undone = new Set([...standing, ...ignored].map(({ name }) => name));
    // A unit that failed by itself starts again from its beginning.
    const finished = spans
      .slice(0, undone.size > 0 ? index : 0)
      .filter((span) => !span.handles && (span.isClosed || span.key));
    for (const span of finished) {
      const made = written(store, span);
      const names = [...made.saved, ...made.ignored].map(({ name }) => name).filter((name) => undone.has(name));
      const isIgnored = made.ignored.some(({ name }) => undone.has(name));
      if (names.length > 0)
        return { step: span.steps[0] as string, handler: handler.steps[0] as string, names, isIgnored };
    }
  }
  return undefined;
}

/**
 * The first reused work that wrote an ignored path which anything but a later ordinary step has changed since. `line` is
 * the journals of the runs so far, oldest first, and `order` the ids of today's steps.
 */
export function disturbedIgnored(
  store: Store,
  reused: Span[],
  line: Journal[],
  now: string,
  order: string[],
): { step: string; names: string[] } | undefined {
  const marks = line.flatMap((journal) => journal.marks.map((mark) => ({ ...mark, journal })));
  const rank = ({ steps }: Span): number => order.indexOf(steps[0]?.split("/")[0] as string);
  for (const span of reused) {
    const own = new Set(written(store, span).ignored.map(({ name }) => name));
    if (own.size === 0) continue;
    const origin = marks.findIndex(({ cause, checkpoint }) => cause === "work" && checkpoint === span.after);
    const isLaterStep = ({ cause, span: name, journal }: (typeof marks)[number]): boolean => {
      const other = journal.spans.get(name ?? "");
      // Putting files back writes no ignored one, though git may ignore other files afterwards.
      if (!other) return cause === "work" || cause === "restore" || cause === "rewind" || cause === "undo";
      return (
        !other.handles &&
        (journal === marks[origin]?.journal || (other.name !== span.name && rank(other) >= rank(span)))
      );
    };
    const later = marks.slice(Math.max(0, origin));
    const names = later.flatMap(({ checkpoint }, index) => {
      const next = later[index + 1];
      const changes = next && isLaterStep(next) ? [] : store.ignoredChanges(checkpoint, next?.checkpoint ?? now);
      return changes.map(({ name }) => name).filter((name) => own.has(name));
    });
    if (names.length > 0) return { step: span.steps[0] as string, names: [...new Set(names)] };
  }
  return undefined;
}
