// Lists the files that git does not ignore. Only git can tell, so it is asked for each checkpoint. It reads no content.
import { parentsOf } from "../disk.ts";
import { type GitContext, gitFields } from "../git/run.ts";

class Names {
  readonly files: Set<string>;
  readonly folders = new Set<string>();

  /** Git lists a nested repository as one name, with a trailing slash unless it is a submodule. */
  constructor(listed: string[]) {
    this.files = new Set(listed.map((name) => (name.endsWith("/") ? name.slice(0, -1) : name)));
    for (const name of this.files) {
      const folder = name.slice(0, Math.max(0, name.lastIndexOf("/")));
      if (folder !== "" && !this.folders.has(folder)) for (const each of parentsOf(name)) this.folders.add(each);
    }
  }
}

export class Listing {
  readonly #tracked: Names;
  readonly #untracked: Names;

  private constructor(tracked: Names, untracked: Names) {
    this.#tracked = tracked;
    this.#untracked = untracked;
  }

  /** `earlier` is a listing made with the same index, so its tracked files need not be listed again. */
  static async of(repo: GitContext, earlier?: Listing): Promise<Listing> {
    const options = ["-z", "-t", "--others", "--exclude-standard", ...(earlier ? [] : ["--cached"])];
    const lines = await gitFields(repo, ["ls-files", ...options]);
    const names = (isUntracked: boolean): Names =>
      new Names(lines.filter((line) => line.startsWith("?") === isUntracked).map((line) => line.slice(2)));
    return new Listing(earlier ? earlier.#tracked : names(false), names(true));
  }

  /** An identity that stays the same for as long as the set of tracked files does. */
  get tracked(): object {
    return this.#tracked;
  }

  get size(): number {
    return this.#tracked.files.size + this.#untracked.files.size;
  }

  isTracked(name: string): boolean {
    return this.#tracked.files.has(name);
  }

  has(name: string): boolean {
    return this.#tracked.files.has(name) || this.#untracked.files.has(name);
  }

  hasFilesIn(folder: string): boolean {
    return this.#tracked.folders.has(folder) || this.#untracked.folders.has(folder);
  }
}
