// A checkout on the disk. All that Pawl writes into a user's folder goes through `write`.
import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { messageOf, PawlError } from "../../base/errors.ts";
import { type JsonObject, sha256 } from "../../base/json.ts";
import { Semaphore } from "../../base/semaphore.ts";
import { runDatabases } from "../../base/sqlite.ts";
import { bytesOf, lstatOf, parentsOf, pathOf, writeJson } from "../disk.ts";
import { gitContextOf, type Repository } from "../git/repository.ts";
import type { GitContext } from "../git/run.ts";
import { restage } from "../git/state.ts";
import { namesIn } from "../hidden.ts";
import { withLock } from "../lock.ts";
import type { WorkspaceServices } from "../services.ts";
import { CHECKPOINTS_FILE } from "../store/file.ts";
import { Journal, type Mark } from "../store/journal.ts";
import type { Store } from "../store/store.ts";
import type { Change } from "../store/trees.ts";
import { readEntry } from "./files.ts";
import { Scanner, type ScanOptions } from "./scanner.ts";
import { Writer } from "./writer.ts";

/** Returns the files of Pawl's SQLite databases, which restoring a checkpoint would corrupt. */
function databaseFiles(stateFolder: string): string[] {
  const own = ["pawl.db", CHECKPOINTS_FILE].map((name) => join(stateFolder, name));
  return [...own, ...runDatabases()].flatMap((path) => ["", "-wal", "-shm", "-journal"].map((suffix) => path + suffix));
}

/** A change of the folder from one checkpoint to another. It is stored for the whole write, for crash recovery. */
export interface Write {
  from: string;
  to: string;
  /** What to add to the run's journal when it is done. */
  mark?: Pick<Mark, "cause" | "span">;
  /** For a landing, the worktree's record file and the changes to make to it when the write is done. */
  receipt?: { file: string; changes: JsonObject };
}

export interface UnfinishedWrite extends Write {
  run: string;
  repository: Repository;
}

/** Returns the writes that are in progress or that a kill interrupted. */
export function unfinishedWrites({ database }: Store): UnfinishedWrite[] {
  return database.query<{ data: string }>("SELECT data FROM writes").map(({ data }) => JSON.parse(data));
}

export class Folder {
  readonly repository: Repository;
  readonly repo: GitContext;
  readonly scanner: Scanner;
  readonly #store: Store;
  readonly #run: string;
  /** A scan must not see half of a write. */
  readonly #exclusive = new Semaphore(1);

  /** `run` is the top-level run that owns the checkpoints. */
  constructor(
    { store, env, folders }: WorkspaceServices,
    run: string,
    repository: Repository,
    options: ScanOptions = {},
  ) {
    const state = [folders.root, ...["locks", "scratch"].map((name) => join(store.stateFolder, name))];
    const excluded = namesIn(repository.top, [...state, ...databaseFiles(store.stateFolder)]);
    this.repository = repository;
    this.repo = gitContextOf(repository, env);
    this.scanner = new Scanner(repository, env, store, run, { ...options, excluded });
    this.#store = store;
    this.#run = run;
  }

  scan(): Promise<string> {
    return this.#exclusive.run(() => this.scanner.scan());
  }

  /**
   * Returns a checkpoint that also saves the ignored files that these changes would replace, so that they may be
   * overwritten.
   */
  includingIgnored(id: string, changes: Change[]): string {
    const { objects, trees } = this.#store;
    const [checkpoint, { top }] = [this.#store.read(id), this.repository];
    const ignored = changes.flatMap(({ name, from }) => {
      const stats = !from && this.#store.ignores(checkpoint, name) ? lstatOf(top, name) : undefined;
      const isFile = stats?.isFile() || stats?.isSymbolicLink();
      return stats && isFile ? [{ name, to: readEntry(pathOf(top, name), stats, objects) }] : [];
    });
    return this.#store.save(this.#run, { ...checkpoint, files: trees.apply(checkpoint.files, ignored) });
  }

  /** Writes all of the changes or none. If any files do not match `from`, it writes nothing and returns their names. */
  write(write: Write): Promise<string[] | undefined> {
    return this.#locked(async () => {
      await this.#finishUnfinished();
      const unfinished: UnfinishedWrite = { ...write, run: this.#run, repository: this.repository };
      const { top } = this.repository;
      this.#store.database.query("INSERT INTO writes VALUES (?, ?, ?)", top, this.#run, JSON.stringify(unfinished));
      return this.#finish(unfinished);
    });
  }

  /** Completes a write that a kill interrupted, or rolls it back if one of its files has been edited since. */
  async recoverWrite(): Promise<void> {
    if (this.#unfinished()) await this.#locked(() => this.#finishUnfinished());
  }

  /** Runs `work` while no other process does work of this kind in the folder. */
  withLock<Result>(kind: string, work: () => Promise<Result>, signal?: AbortSignal): Promise<Result> {
    const locks = join(this.#store.stateFolder, "locks");
    mkdirSync(locks, { recursive: true, mode: 0o700 });
    // All folders share a fixed set of lock files, so that each worktree does not leave one behind.
    return withLock(join(locks, `${kind}-${sha256(this.repository.top).slice(0, 2)}`), work, signal);
  }

  #locked<Result>(work: () => Promise<Result>): Promise<Result> {
    return this.#exclusive.run(() => this.withLock("write", work));
  }

  #unfinished(): UnfinishedWrite | undefined {
    return unfinishedWrites(this.#store).find(({ repository }) => repository.top === this.repository.top);
  }

  async #finishUnfinished(): Promise<void> {
    const unfinished = this.#unfinished();
    if (unfinished) await this.#finish(unfinished);
  }

  async #finish(write: UnfinishedWrite): Promise<string[] | undefined> {
    const { run, mark, receipt } = write;
    const { database, objects, trees } = this.#store;
    const { top, prefix } = write.repository;
    const [from, to] = [this.#store.read(write.from), this.#store.read(write.to)];
    const changes = trees.changes(from.files, to.files);
    // A run's own folder stays even if it is emptied, since processes may be working in it.
    const writer = new Writer(top, objects, [...parentsOf(bytesOf(prefix)), ...to.folders]);
    const forget = (): unknown => database.query("DELETE FROM writes WHERE top = ?", top);
    let inTheWay: string[] | undefined;
    try {
      inTheWay = await writer.allOrNothing(changes);
      if (!inTheWay) await restage(this.repo, this.#store, to.head, from.staged, to.staged);
    } catch (cause) {
      // If the rollback fails too, the write stays recorded for the next command to recover.
      await writer.rollBack(changes).then(forget, () => {});
      throw new PawlError("MACHINE_FAULT", `Pawl could not write in ${top}: ${messageOf(cause)}`, {
        hint: "Nothing is lost. Fix the cause, then resume or give the command again.",
        cause,
      });
    }
    const [old, now] = inTheWay ? [[], from.folders] : [from.folders, to.folders];
    writer.updateEmptyFolders(old, now);
    if (receipt && !inTheWay && existsSync(receipt.file))
      writeJson(receipt.file, { ...JSON.parse(readFileSync(receipt.file, "utf8")), ...receipt.changes });
    database.transaction(() => {
      forget();
      if (mark && !inTheWay)
        new Journal(database, run).put({ type: "mark", ...mark, checkpoint: write.to, before: write.from });
    });
    return inTheWay;
  }
}
