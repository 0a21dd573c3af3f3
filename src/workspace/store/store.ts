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
  /** The tree of the index entries that differ from HEAD. They have git's ids, and a deletion has the mode 0. */
  staged: string;
}

/** A workspace's state at one moment. */
export interface Checkpoint extends GitState {
  /** The tree of exact bytes and modes. */
  files: string;
  /** The tree of the files whose content is not saved. Each id is a fingerprint rather than an object's id. */
  ignored: string;
  /** The empty folders. */
  folders: string[];
  /** The HEAD of each nested repository, by its path. */
  repositories: Record<string, string>;
}

export const EMPTY_CHECKPOINT: Checkpoint = {
  head: "",
  branch: "",
  staged: EMPTY_TREE,
  files: EMPTY_TREE,
  ignored: EMPTY_TREE,
  folders: [],
  repositories: {},
};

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

  /** How many times `gc` has removed objects. */
  get collections(): number {
    return this.database.query<{ count: number }>("SELECT count(*) AS count FROM collections")[0]?.count ?? 0;
  }

  read(id: string): Checkpoint {
    return JSON.parse(this.objects.get(id).toString());
  }

  /**
   * Stores a checkpoint until its run is removed, and returns its id. `since` is the value of `collections` from before
   * the checkpoint's objects were looked up, because `gc` may have removed one that nothing referred to yet.
   */
  save(run: string, checkpoint: Checkpoint, since = this.collections): string {
    const id = this.objects.put(Buffer.from(canonicalJson(checkpoint)));
    if (this.database.query("SELECT 1 FROM pins WHERE run = ? AND checkpoint = ?", run, id).length > 0) return id;
    this.objects.flush(() => {
      if (since !== this.collections) this.#requireAllObjects(checkpoint.files);
      this.database.query("INSERT OR IGNORE INTO pins VALUES (?, ?)", run, id);
    });
    return id;
  }

  /** Whether the checkpoint lists this file as ignored, directly or as part of a large ignored folder. */
  ignores({ ignored }: Checkpoint, name: string): boolean {
    const found = this.trees.nearest(ignored, name);
    return found !== undefined && (found.isExact ? found.entry.mode !== FOLDER : found.entry.mode === OPAQUE);
  }

  /**
   * Returns the file changes between two checkpoints. A file that has only become ignored does not count as deleted.
   */
  changes(from: string, to: string): Change[] {
    if (from === to) return [];
    const [old, now] = [this.read(from), this.read(to)];
    return this.trees.changes(old.files, now.files).filter((change) => change.to || !this.ignores(now, change.name));
  }

  /** Returns the ignored paths that were created, written or removed between two checkpoints. */
  ignoredChanges(from: string, to: string): Change[] {
    return from === to ? [] : this.trees.changes(this.read(from).ignored, this.read(to).ignored);
  }

  #requireAllObjects(tree: string): void {
    if (this.trees.changes(EMPTY_TREE, tree).every(({ to }) => to && this.objects.has(to.id))) return;
    throw new PawlError("CHECKPOINT_FAILED", "`pawl gc` removed a part of this checkpoint while it was being taken", {
      hint: "Nothing is lost. Resume the run, or give the command again.",
    });
  }
}
