import { PawlError } from "../../base/errors.ts";
import { canonicalJson } from "../../base/json.ts";
import { Database } from "./database.ts";
import { Objects } from "./objects.ts";
import { type Change, EMPTY_TREE, FOLDER, Trees } from "./trees.ts";

/** The mode of an entry that stands for a large ignored folder. */
export const OPAQUE = 0o160000;

export interface GitState {
  /** Empty before the first commit. */
  head: string;
  /** Empty when HEAD is detached. */
  branch: string;
  /** The tree of the index's entries that differ from HEAD. Their ids are git's, and a deletion has the mode 0. */
  staged: string;
}

/** A workspace's state at one moment. */
export interface Checkpoint extends GitState {
  /** The tree of exact bytes and modes. */
  files: string;
  /** The tree of the files that are not saved. Each id is a fingerprint, and names no object. */
  ignored: string;
  /** The folders that hold nothing. */
  folders: string[];
  /** The HEAD of each repository inside, by its path. */
  repositories: Record<string, string>;
}

/** The checkpoints of all runs on this machine. */
export class Store {
  readonly database: Database;
  readonly objects: Objects;
  readonly trees: Trees;
  readonly stateFolder: string;

  constructor(stateFolder: string) {
    this.stateFolder = stateFolder;
    this.database = new Database(stateFolder);
    this.objects = new Objects(this.database);
    this.trees = new Trees(this.objects);
  }

  /** Rises each time that `gc` removes objects. */
  get collections(): number {
    return this.database.query<{ count: number }>("SELECT count(*) AS count FROM collections")[0]?.count ?? 0;
  }

  read(id: string): Checkpoint {
    return JSON.parse(this.objects.get(id).toString());
  }

  /**
   * Stores a checkpoint until its run is removed, and gives its id. `since` is `collections` from before its objects
   * were looked up, since `gc` may have removed one that nothing needed yet.
   */
  save(run: string, checkpoint: Checkpoint, since = this.collections): string {
    const id = this.objects.put(Buffer.from(canonicalJson(checkpoint)));
    if (this.database.query("SELECT 1 FROM pins WHERE run = ? AND checkpoint = ?", run, id).length > 0) return id;
    this.objects.flush(() => {
      if (since !== this.collections) this.#demandWhole(checkpoint.files);
      this.database.query("INSERT OR IGNORE INTO pins VALUES (?, ?)", run, id);
    });
    return id;
  }

  /** Whether a file of this name was on the disk then, or may have been, without being saved. */
  ignores({ ignored }: Checkpoint, name: string): boolean {
    const found = this.trees.nearest(ignored, name);
    return found !== undefined && (found.isExact ? found.entry.mode !== FOLDER : found.entry.mode === OPAQUE);
  }

  /** The changes of files between two checkpoints. A file that git has only begun to ignore is not deleted. */
  changes(from: string, to: string): Change[] {
    if (from === to) return [];
    const [old, now] = [this.read(from), this.read(to)];
    return this.trees.changes(old.files, now.files).filter((change) => change.to || !this.ignores(now, change.name));
  }

  /** The ignored paths that were made, written or removed between two checkpoints. */
  ignoredChanges(from: string, to: string): Change[] {
    return from === to ? [] : this.trees.changes(this.read(from).ignored, this.read(to).ignored);
  }

  #demandWhole(tree: string): void {
    if (this.trees.changes(EMPTY_TREE, tree).every(({ to }) => to && this.objects.has(to.id))) return;
    throw new PawlError("CHECKPOINT_FAILED", "`pawl gc` removed a part of this checkpoint while it was being taken", {
      hint: "Nothing is lost. Resume the run, or give the command again.",
    });
  }
}
