// Separates outside changes from the changes that steps made.
import { lstatOf, parentsOf } from "./disk.ts";
import { Journal, type Span } from "./store/journal.ts";
import type { Store } from "./store/store.ts";
import { type Change, isSameEntry } from "./store/trees.ts";

/** Returns when a file last changed. For a deleted file, the time of its nearest existing folder is an upper bound. */
function modifiedAt(top: string, name: string): number {
  const found = [name, ...parentsOf(name).reverse(), ""].map((each) => lstatOf(top, each)).find(Boolean);
  return found?.ctimeMs ?? 0;
}

/** Returns a checkpoint of what a killed run left: the current files, minus changes made after its last unit ended. */
export function checkpointAsOf(
  store: Store,
  run: string,
  top: string,
  last: string,
  now: string,
  endedAt: number,
): string {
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

/** Returns the changes that a run's own work made, in order. */
export function changesByRun(store: Store, { spans }: Journal): Change[] {
  return [...spans.values()].flatMap(({ before, after }) => (after ? store.changes(before, after) : []));
}

/** Finds another run that wrote the current content of one of these files since this run last checked the folder. */
export function findOtherWriter(
  store: Store,
  run: string,
  changes: Change[],
): { run: string; names: string[] } | undefined {
  const sql = `SELECT DISTINCT run FROM journal WHERE workspace = '' AND run <> ?1
    AND seq > (SELECT max(seq) FROM journal WHERE run = ?1)`;
  for (const { run: other } of changes.length > 0 ? store.database.query<{ run: string }>(sql, run) : []) {
    const journal = new Journal(store.database, other);
    const left = new Set(changesByRun(store, journal).map(({ name, to }) => `${to?.id} ${name}`));
    // A run that was killed while working has no checkpoint of what it wrote, so any change may be its work.
    const isItsWork = ({ name, to }: Change): boolean =>
      journal.state.working !== undefined || left.has(`${to?.id} ${name}`);
    const names = changes.filter(isItsWork).map(({ name }) => name);
    if (names.length > 0) return { run: other, names };
  }
  return undefined;
}

/** Whether a span belongs to `name`, which is the path of a step or of one of its units. */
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

/** Finds the first finished step whose files an `if` step changed after a failure, unless they have been restored. */
export function findUndoneByHandlers(store: Store, journal: Journal, now: string): Undone | undefined {
  const spans = [...journal.spans.values()];
  const { files } = store.read(now);
  for (const [index, handler] of spans.entries()) {
    if (handler.handles !== "failure" || index < (journal.state.vouchedSpans ?? 0)) continue;
    const { saved, ignored } = written(store, handler);
    const standing = saved.filter(({ name, from }) => !isSameEntry(store.trees.file(files, name), from));
    const undone = new Set([...standing, ...ignored].map(({ name }) => name));
    // Only finished work counts, because a unit that failed starts again from the beginning.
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
 * Finds the first reused step that wrote an ignored path which has since been changed by anything but a later ordinary
 * step. `chain` holds the journals of the original run and its reruns, oldest first. `order` holds the step ids of the
 * current plan.
 */
export function findChangedIgnored(
  store: Store,
  reused: Span[],
  chain: Journal[],
  now: string,
  order: string[],
): { step: string; names: string[] } | undefined {
  const marks = chain.flatMap((journal) => journal.marks.map((mark) => ({ ...mark, journal })));
  const rank = ({ steps }: Span): number => order.indexOf(steps[0]?.split("/")[0] as string);
  for (const span of reused) {
    const own = new Set(written(store, span).ignored.map(({ name }) => name));
    if (own.size === 0) continue;
    const origin = marks.findIndex(({ cause, checkpoint }) => cause === "work" && checkpoint === span.after);
    const isLaterStep = ({ cause, span: name, journal }: (typeof marks)[number]): boolean => {
      const other = journal.spans.get(name ?? "");
      // A restore never writes an ignored file, though it may change which files git ignores.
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
