// Sends and fetches checkpoints through the database. A checkpoint keeps its id, so a run's events can name it on any
// machine. Only what it adds to a commit that a remote has is sent.
import { deflateSync, inflateSync } from "node:zlib";
import { PawlError } from "../../base/errors.ts";
import { sha256 } from "../../base/json.ts";
import { commitOf, type GitContext } from "../git/run.ts";
import type { RunSecrets } from "../secrets.ts";
import type { Checkpoint, Store } from "../store/store.ts";
import { EMPTY_TREE, FOLDER } from "../store/trees.ts";
import { storeCommitted } from "./commit-tree.ts";
import { holdsSecret, MAX_TRAVEL_BYTES, packCommits, tooLarge, unpackCommits } from "./commits.ts";
import { NAMES, type SharedStore } from "./shared-store.ts";

/** Describes a sent checkpoint. `commits` and the values of `objects` are hashes of blobs in the shared store. */
interface Manifest {
  checkpoint: Checkpoint;
  commits: string;
  /** The key is the object's id in the local store. */
  objects: Record<string, string>;
}

export interface TransferOptions {
  store: Store;
  shared: SharedStore;
  /** The run that owns the fetched checkpoints and commits. */
  run: string;
  /** The repository of this machine's clone. */
  home: GitContext;
  secrets(): RunSecrets;
}

export class CheckpointTransfer {
  readonly #options: TransferOptions;
  readonly #sent = new Map<string, Promise<void>>();
  readonly #fetched = new Map<string, Promise<void>>();
  /** The objects and commits that the shared store is known to have, by their ids. */
  readonly #stored = new Map<string, { hash: string; bytes: number }>();
  #committed: { head: string; collections: number; ids: Promise<Set<string>> } | undefined;

  constructor(options: TransferOptions) {
    this.#options = options;
  }

  /** `repos` are the repositories, apart from the clone, that may contain the checkpoint's HEAD. */
  send(id: string, repos: GitContext[] = []): Promise<void> {
    return once(this.#sent, id, () => this.#send(id, repos));
  }

  fetch(id: string): Promise<void> {
    return once(this.#fetched, id, () => this.#fetch(id));
  }

  async #send(id: string, repos: GitContext[]): Promise<void> {
    const { store, shared, home } = this.#options;
    if ((await shared.get(NAMES.checkpoint + id)) !== undefined) return;
    const [checkpoint, secrets] = [store.read(id), this.#options.secrets()];
    const { head, files, staged, ignored } = checkpoint;
    const repo = (await firstWith(head, repos)) ?? home;
    const added = new Map<string, string | undefined>();
    const committed = await this.#committedIds(repo, head);
    for (const tree of [files, staged, ignored]) this.#walk(tree, "", committed, added, tree !== ignored);

    const blobs = new Map<string, string>();
    const withSecrets = new Set<string>();
    const key = `commits ${head}`;
    if (!this.#stored.has(key)) blobs.set(key, JSON.stringify(await packCommits(repo, head, secrets)));
    let bytes = 0;
    for (const [object, name] of added) {
      if (!this.#stored.has(object)) {
        const content = store.objects.get(object);
        if (await secrets.areIn(content.toString("latin1"))) withSecrets.add(name ?? "the name of a file");
        blobs.set(object, deflateSync(content).toString("base64"));
      }
      bytes += this.#stored.get(object)?.bytes ?? bytesIn(blobs.get(object));
      if (bytes > MAX_TRAVEL_BYTES) throw tooLarge("The uncommitted files are");
    }
    if (withSecrets.size > 0) throw holdsSecret(await secrets.listNames([...withSecrets]));

    const hashes = new Map(Array.from(blobs, ([each, text]) => [each, { hash: sha256(text), bytes: bytesIn(text) }]));
    const hashOf = (each: string): string => (hashes.get(each) ?? this.#stored.get(each))?.hash as string;
    const objects = Object.fromEntries(Array.from(added.keys(), (object) => [object, hashOf(object)]));
    const manifest = JSON.stringify({ checkpoint, commits: hashOf(key), objects } satisfies Manifest);
    await shared.set(NAMES.checkpoint + id, sha256(manifest), [manifest, ...blobs.values()]);
    for (const [each, stored] of hashes) this.#stored.set(each, stored);
  }

  async #fetch(id: string): Promise<void> {
    const { store, shared, home, run } = this.#options;
    const hash = await shared.get(NAMES.checkpoint + id);
    // The checkpoint was taken on this machine and never had to be sent.
    if (hash === undefined && store.objects.has(id)) return;
    const { checkpoint, commits, objects }: Manifest = JSON.parse(await this.#blob(hash));
    const since = store.collections;
    await once(this.#fetched, commits, async () => unpackCommits(home, JSON.parse(await this.#blob(commits)), run));
    await this.#committedIds(home, checkpoint.head);
    for (const [object, blob] of Object.entries(objects)) {
      if (!store.objects.has(object))
        store.objects.putAs(object, inflateSync(Buffer.from(await this.#blob(blob), "base64")));
    }
    store.save(run, checkpoint, since);
  }

  async #blob(hash: string | undefined): Promise<string> {
    const text = hash && (await this.#options.shared.blob(hash));
    if (text) return text;
    throw new PawlError("CHECKPOINT_FAILED", "A checkpoint of the run is on another machine, and not in the database", {
      hint: "Resume it with a worker on the machine that worked on it last.",
    });
  }

  /** Returns the objects that any clone can build from this commit. They are in the store when this resolves. */
  #committedIds(repo: GitContext, head: string): Promise<Set<string>> {
    const { store } = this.#options;
    const { collections } = store;
    if (head === "") return Promise.resolve(new Set());
    if (this.#committed?.head === head && this.#committed.collections === collections) return this.#committed.ids;
    const ids = storeCommitted(store, repo, head).then((tree) => {
      const found = new Map<string, string | undefined>();
      this.#walk(tree, "", new Set(), found, true);
      return new Set(found.keys());
    });
    this.#committed = { head, collections, ids };
    ids.catch(() => (this.#committed = undefined));
    return ids;
  }

  /** Adds a tree's objects to `found` unless they are `known`, each with the name of the file that it belongs to. */
  #walk(
    tree: string,
    folder: string,
    known: Set<string>,
    found: Map<string, string | undefined>,
    hasContent: boolean,
  ): void {
    const { trees, objects } = this.#options.store;
    if (tree === EMPTY_TREE || known.has(tree) || found.has(tree)) return;
    found.set(tree, undefined);
    for (const [name, { mode, id }] of trees.read(tree)) {
      if (mode === FOLDER) this.#walk(id, `${folder}${name}/`, known, found, hasContent);
      // The index has entries with no content, for deletions and submodules.
      else if (hasContent && !known.has(id) && objects.has(id))
        for (const piece of [id, ...objects.piecesOf(id)]) if (!known.has(piece)) found.set(piece, folder + name);
    }
  }
}

function bytesIn(base64 = ""): number {
  return (base64.length * 3) / 4;
}

async function firstWith(commit: string, repos: GitContext[]): Promise<GitContext | undefined> {
  for (const repo of repos) if (await commitOf(repo, commit).catch(() => "")) return repo;
  return undefined;
}

/** Runs `work` once for each key. If it fails, the next caller tries again. */
function once(started: Map<string, Promise<void>>, key: string, work: () => Promise<void>): Promise<void> {
  const promise = started.get(key) ?? work();
  started.set(key, promise);
  promise.catch(() => started.delete(key));
  return promise;
}
