// Seals secrets on their way into git, and opens them on their way out: in files, in where links lead, and in names.
// An index has the names that the disk has, and only a tree has them sealed.

import { pathOf, statOf, textOf } from "../disk.ts";
import { copyIndex, git, gitBytes, gitFields, type Place } from "../git/run.ts";
import { asBytes, holdsSecret, piecesOf } from "../secrets/copies.ts";
import { Fingerprints } from "../secrets/fingerprints.ts";
import { redact } from "../secrets/redactor.ts";
import { contentOf, Seal, withoutTokens } from "../secrets/seal.ts";
import { type Change, changesBetween, type Entry, Index, LINK } from "./trees.ts";

/** The message is indented, so that none of its lines reads as one that a commit removes. */
const HISTORY = ["-p", "-m", "-U0", "--text", "--no-ext-diff", "--no-textconv", "--no-color", "--format=%w(0,1,1)%B"];

/** Where secrets overlap, a token may stand for a few characters that are no secret alone. */
const SHORTEST_NOTED = 8;

export class Sealing {
  /** Whether an index that it wrote had a secret in a name. */
  hasSealedName = false;
  readonly #seal: Seal;
  readonly #runFolder: string;
  readonly #secrets: Set<string>;
  readonly #committed: string;
  #prints: Fingerprints | undefined;

  /** What the tree `committed` holds is in git already, by the user's own doing, so sealing it would only cause conflicts. */
  constructor(runFolder: string, secrets: string[], committed: string) {
    this.#seal = new Seal(runFolder);
    this.#runFolder = runFolder;
    this.#secrets = new Set(secrets);
    this.#committed = committed;
  }

  /** Those that it was given, and those of the run that it has come upon since. */
  get secrets(): string[] {
    return [...this.#secrets];
  }

  /** So that a process which is not given these secrets will know them. */
  note(): void {
    this.#fingerprints.note([...this.#seal.met.values()].filter(({ length }) => length >= SHORTEST_NOTED));
  }

  /** Looks in a file for the run's secrets that this process was not given. */
  learnFrom(path: Buffer): Promise<void> {
    return this.#learn(piecesOf(path));
  }

  /** For a message. */
  hide(text: string): string {
    return redact(withoutTokens(text), this.secrets);
  }

  /**
   * Of the written files, and those staged since a tree that needs no sealing, puts each that holds a secret into the
   * index sealed. Gives their names.
   */
  async stage(
    index: Index,
    written: string[],
    isPassedOver: (name: string) => boolean,
    since = this.#committed,
  ): Promise<Set<string>> {
    const [{ place }, sealed] = [index, new Set<string>()];
    if (this.#isIdle) return sealed;
    const staged = await gitFields(place, ["diff-index", "--cached", "-z", "--name-only", since, "--"]);
    for (const name of [...new Set([...written, ...staged])].filter((each) => !isPassedOver(each))) {
      const path = pathOf(place.cwd, name);
      await this.learnFrom(path);
      if (!(await holdsSecret(path, [...this.#secrets]))) continue;
      const old = `${this.#committed}:${textOf(name)}`;
      const spared = await gitBytes(place, ["cat-file", "blob", old]).catch(() => Buffer.alloc(0));
      const isLink = statOf(place.cwd, name)?.isSymbolicLink() === true;
      await index.stageAs(name, await hash(place, name, isLink, this.#close(contentOf(path), spared), "-w"));
      sealed.add(name);
    }
    return sealed;
  }

  async writeTree(index: Index): Promise<string> {
    if (this.#isIdle) return index.writeTree();
    const listing = ["diff-index", "--cached", "-z", "--name-only", "--diff-filter=A", this.#committed, "--"];
    const names = await gitFields(index.place, listing);
    const closed = new Map((await this.closeNames(index.place, names)).map((name, at) => [names[at], name]));
    if (names.every((name) => closed.get(name) === name)) return index.writeTree();
    this.hasSealedName = true;
    return Index.use(index.place, index.scratch, index, async (copy) => {
      await copy.rename(await copy.entries(), (name) => closed.get(name) ?? name);
      return copy.writeTree();
    });
  }

  /** As a tree or a record may hold them. */
  async closeNames(place: Place, names: string[]): Promise<string[]> {
    const all = names.join("\0");
    if (!(await this.#holdsSecret(all))) return names;
    const spared = await gitBytes(place, ["ls-tree", "-r", "-z", "--name-only", this.#committed]);
    return this.#close(Buffer.from(all, "latin1"), spared).toString("latin1").split("\0");
  }

  readonly openName = (name: string): string => this.#seal.open(Buffer.from(name, "latin1")).toString("latin1");

  /** For an index that was read from a tree. */
  async openNames(index: Index): Promise<void> {
    if (this.#seal.isUsed) await index.rename(await index.entries(), this.openName);
  }

  /** By their opened names. */
  async changesBetween(place: Place, from: string, to: string): Promise<Change[]> {
    const changes = new Map<string, Change>();
    for (const change of await changesBetween(place, from, to)) {
      const name = this.openName(change.name);
      // One tree may have sealed a name that the other has not.
      const twin = changes.get(name);
      changes.set(name, { name, from: change.from ?? twin?.from, to: change.to ?? twin?.to });
    }
    return [...changes.values()];
  }

  /** Whether the commits that lead from one to the other hold a secret, in a file, a name or a message. */
  async isInHistory(place: Place, from: string, to: string): Promise<boolean> {
    if (from === to || this.#isIdle) return false;
    const history = await gitBytes(place, ["log", ...HISTORY, `${from}..${to}`, "--"]).catch(() => undefined);
    // It is too large to look through.
    if (history === undefined) return true;
    const lines = history.toString("latin1").split("\n");
    const added = lines.filter((line) => !/^(-|@@)/.test(line)).map((line) => line.replace(/^[+ ]/, ""));
    return this.#holdsSecret(added.join("\n"));
  }

  /** Fills an empty worktree, and gives whether any file had to be opened. */
  async checkOut(place: Place, indexFile: string, commit: string): Promise<boolean> {
    const changes = this.#seal.isUsed ? await changesBetween(place, this.#committed, commit) : [];
    const names = changes.flatMap(({ name, to }) => (to ? [name] : []));
    if (names.every((name) => this.openName(name) === name)) {
      await git(place, "read-tree", "--reset", "-u", "--no-recurse-submodules", commit);
    } else {
      // A sealed name may be too long for the disk.
      await Index.use(place, this.#runFolder, { tree: commit }, async (index) => {
        await this.openNames(index);
        await git(index.place, "checkout-index", "--all", "--index");
        await copyIndex(index.file, indexFile);
      });
    }
    const hasOpened = this.openFiles(place.cwd, names.map(this.openName));
    await this.#learn(Array.from(this.#seal.met.values(), (text) => text.toString("latin1")));
    return hasOpened;
  }

  openFiles(top: string, names: string[]): boolean {
    const files = this.#seal.isUsed ? names.filter((name) => statOf(top, name)?.isDirectory() === false) : [];
    return files.filter((name) => this.#seal.openFile(pathOf(top, name))).length > 0;
  }

  /** The id that a file would have if it had not been sealed. */
  async openedId(place: Place, name: string, { mode, id }: Entry): Promise<string> {
    if (!this.#seal.isUsed) return id;
    const how = mode === LINK ? ["blob"] : ["--filters", `--path=${textOf(name)}`];
    return hash(place, name, mode === LINK, this.#seal.open(await gitBytes(place, ["cat-file", ...how, id])));
  }

  get #fingerprints(): Fingerprints {
    this.#prints ??= new Fingerprints(this.#runFolder, [...this.#secrets]);
    return this.#prints;
  }

  get #isIdle(): boolean {
    return this.#secrets.size === 0 && !this.#fingerprints.isAnyMissing;
  }

  async #learn(pieces: AsyncIterable<string> | string[]): Promise<void> {
    for (const secret of await this.#fingerprints.findIn(pieces)) this.#secrets.add(secret);
  }

  async #holdsSecret(text: string): Promise<boolean> {
    await this.#learn([text]);
    return redact(text, asBytes([...this.#secrets])) !== text;
  }

  #close(bytes: Buffer, spared: Buffer): Buffer {
    const sealed = this.#seal.close(bytes, [...this.#secrets], spared);
    this.note();
    return sealed;
  }
}

/** With the line ends and filters that git gives a file of this name. */
async function hash(place: Place, name: string, isLink: boolean, bytes: Buffer, ...options: string[]): Promise<string> {
  const filters = isLink ? "--no-filters" : `--path=${textOf(name)}`;
  return (await gitBytes(place, ["hash-object", ...options, "--stdin", filters], bytes)).toString().trim();
}
