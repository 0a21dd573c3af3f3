// Each tree of runs has one artifacts folder. It is outside every workspace and shared by all of them, with or without
// git, so it has its own history instead of checkpoints.
import { constants, copyFileSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { Semaphore } from "../../base/semaphore.ts";
import { RunFolders } from "../../process/files.ts";
import { type Entry, isSameEntry, put, Scanner } from "./files.ts";
import { type Change, History, type Line } from "./history.ts";

const TREES_KEPT = 16;

export class ArtifactStore {
  readonly #folders: RunFolders;
  readonly #trees = new Map<string, RunArtifacts>();

  constructor(runsFolder: string) {
    this.#folders = new RunFolders(runsFolder);
  }

  /** Returns the artifacts of the tree under this run. */
  of(root: string): RunArtifacts {
    const artifacts = this.#trees.get(root) ?? new RunArtifacts(() => this.#folders.of(root));
    this.#trees.set(root, artifacts);
    if (this.#trees.size > TREES_KEPT) this.#trees.delete(this.#trees.keys().next().value as string);
    return artifacts;
  }
}

interface Parts {
  folder: string;
  saved: string;
  history: History;
  scanner: Scanner;
}

/** The artifacts of one tree of runs. A `work` argument names a run and a unit. Folders are created on first use. */
export class RunArtifacts {
  readonly #runFolder: () => string;
  readonly #exclusive = new Semaphore(1);
  #opened: Parts | undefined;
  #lastAt = 0;
  /** The lines that are waiting for the next scan, which they all share. */
  #waiting: { lines: Line[]; done: Promise<void> } | undefined;

  constructor(runFolder: () => string) {
    this.#runFolder = runFolder;
  }

  get folder(): string {
    return this.#parts.folder;
  }

  begin(work: string): Promise<void> {
    // A unit may have removed the folder itself.
    mkdirSync(this.folder, { recursive: true });
    return this.#record({ begins: work });
  }

  /** Await this before storing the work's result, so that a result is never stored without its files. */
  end(work: string): Promise<void> {
    return this.#record({ ends: work });
  }

  changesBy(work: string): Change[] {
    return this.#parts.history.catchUp().changesBy(work);
  }

  /** Returns the changes made since the last work ended, which therefore no step made. */
  async outsideChanges(): Promise<Change[]> {
    return this.#parts.history.catchUp().isWorking ? [] : this.#exclusive.run(() => this.#findChanges());
  }

  /**
   * Applies changes from an earlier tree of runs and attributes them to `work`. A later change is never overwritten.
   */
  take(changes: Change[], earlier: RunArtifacts, work: string): Promise<void> {
    const { folder, saved, history } = this.#parts;
    return this.#exclusive.run(async () => {
      mkdirSync(saved, { recursive: true, mode: 0o700 });
      const found = await this.#findChanges();
      if (found.length > 0) history.append({ changes: found });
      history.catchUp();
      for (const { path, entry, at } of changes.toSorted((a, b) => a.path.length - b.path.length)) {
        if (entry && "content" in entry)
          copyFileSync(
            join(earlier.#parts.saved, entry.content),
            join(saved, entry.content),
            constants.COPYFILE_FICLONE,
          );
        if (at >= (history.latest.get(path)?.at ?? 0)) put(folder, path, entry, saved);
      }
      history.append({ changes, reuses: work });
    });
  }

  get #parts(): Parts {
    if (this.#opened) return this.#opened;
    const top = this.#runFolder();
    const [folder, saved] = [join(top, "artifacts"), join(top, "artifacts.saved")];
    mkdirSync(folder, { recursive: true });
    const history = new History(join(top, "artifacts.jsonl"));
    this.#opened = { folder, saved, history, scanner: new Scanner(folder, saved) };
    return this.#opened;
  }

  #record(line: Line): Promise<void> {
    if (this.#waiting) {
      this.#waiting.lines.push(line);
      return this.#waiting.done;
    }
    const lines = [line];
    const done = this.#exclusive.run(async () => {
      this.#waiting = undefined;
      const { history } = this.#parts;
      // The scan can wait, because files written by work in progress are found when that work ends.
      const mayWait = lines.every(({ begins }) => begins) && history.catchUp().isWorking;
      const changes = mayWait ? [] : await this.#findChanges();
      history.append(...(changes.length > 0 ? [{ changes }, ...lines] : lines));
    });
    this.#waiting = { lines, done };
    return done;
  }

  async #findChanges(): Promise<Change[]> {
    const { history, scanner } = this.#parts;
    const { latest } = history.catchUp();
    const now = await scanner.scan();
    const changes: Change[] = [];
    for (const path of new Set([...now.keys(), ...latest.keys()])) {
      const entry: Entry | null = now.get(path) ?? null;
      const last = latest.get(path);
      if (isSameEntry(entry, last?.entry ?? null)) continue;
      this.#lastAt = Math.max(Date.now(), this.#lastAt, (last?.at ?? 0) + 1);
      changes.push({ path, entry, at: this.#lastAt });
    }
    return changes;
  }
}
