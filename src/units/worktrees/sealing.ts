// Seals the secrets in files on their way into git, and opens them on their way out.
import { readFileSync } from "node:fs";
import { git, gitBytes, gitFields, type Place, stageAs } from "../git.ts";
import { holdsSecret } from "../secrets/copies.ts";
import { Redactor } from "../secrets/redactor.ts";
import { Seal } from "../secrets/seal.ts";
import { pathOf, statOf, textOf } from "./disk.ts";
import { changesBetween, gitId } from "./trees.ts";

export class Sealing {
  readonly #seal: Seal;
  readonly #secrets: string[];
  readonly #committed: string;

  /** What the tree `committed` holds is in git already, by the user's own doing, so sealing it would only cause conflicts. */
  constructor(runFolder: string, secrets: string[], committed: string) {
    this.#seal = new Seal(runFolder);
    this.#secrets = secrets;
    this.#committed = committed;
  }

  /**
   * Of the written files, and those staged since a tree that needs no sealing, puts each that holds a secret into the
   * index sealed. Gives their names.
   */
  async stage(
    index: Place,
    written: string[],
    isPassedOver: (name: string) => boolean,
    since = this.#committed,
  ): Promise<Set<string>> {
    const sealed = new Set<string>();
    if (this.#secrets.length === 0) return sealed;
    const staged = await gitFields(index, ["diff-index", "--cached", "-z", "--name-only", since, "--"]);
    for (const name of new Set([...written, ...staged])) {
      const path = pathOf(index.cwd, name);
      if (isPassedOver(name) || !(await holdsSecret(path, this.#secrets))) continue;
      const old = await gitId(index, "rev-parse", "--quiet", "--verify", `${this.#committed}:${textOf(name)}`);
      const spared = old ? await gitBytes(index, ["cat-file", "-p", old]) : Buffer.alloc(0);
      const bytes = this.#seal.close(readFileSync(path), this.#secrets, spared);
      await stageAs(index, name, await hash(index, name, bytes, "-w"));
      sealed.add(name);
    }
    return sealed;
  }

  /** Whether the commits that lead from one to the other hold a secret, in a file or a message. */
  async isInHistory(place: Place, from: string, to: string): Promise<boolean> {
    if (this.#secrets.length === 0 || from === to) return false;
    const options = ["-p", "-m", "-U0", "--text", "--no-ext-diff", "--no-textconv", "--no-color", "--format=%B"];
    const redactor = new Redactor(this.#secrets);
    const history = await git(place, "log", ...options, `${from}..${to}`, "--").catch(() => undefined);
    // It is too large to look through.
    if (history === undefined) return true;
    redactor.end(history.replace(/^(-|@@).*|^\+/gm, ""));
    return redactor.hasReplaced;
  }

  /** Opens the files of a checkout of this commit, and gives whether any was sealed. */
  async openCheckout(place: Place, commit: string): Promise<boolean> {
    if (!this.#seal.isUsed) return false;
    const changes = await changesBetween(place, this.#committed, commit);
    return this.openFiles(
      place.cwd,
      changes.flatMap(({ name, to }) => (to ? [name] : [])),
    );
  }

  openFiles(top: string, names: string[]): boolean {
    const files = this.#seal.isUsed ? names.filter((name) => statOf(top, name)?.isFile()) : [];
    return files.filter((name) => this.#seal.openFile(pathOf(top, name))).length > 0;
  }

  /** The id that a file would have if it had not been sealed. */
  async openedId(place: Place, name: string, id: string): Promise<string> {
    if (!this.#seal.isUsed) return id;
    const bytes = await gitBytes(place, ["cat-file", "--filters", `--path=${textOf(name)}`, id]);
    return hash(place, name, this.#seal.open(bytes));
  }
}

/** With the line ends and filters that git gives a file of this name. */
async function hash(place: Place, name: string, bytes: Buffer, ...options: string[]): Promise<string> {
  const id = await gitBytes(place, ["hash-object", ...options, "--stdin", `--path=${textOf(name)}`], bytes);
  return id.toString().trim();
}
