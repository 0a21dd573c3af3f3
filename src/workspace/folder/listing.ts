// Which files git does not ignore. Only git can say, so it is asked for each checkpoint, and reads no file's content.
import { parentsOf } from "../disk.ts";
import { type GitContext, gitFields } from "../git/run.ts";

class Names {
  readonly files: Set<string>;
  readonly folders = new Set<string>();

  /** Git lists a repository inside as one name, with a slash unless it is a submodule. */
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

  /** `earlier` is a listing that was made with the same index, whose tracked files need not be read again. */
  static async of(place: GitContext, earlier?: Listing): Promise<Listing> {
    const options = ["-z", "-t", "--others", "--exclude-standard", ...(earlier ? [] : ["--cached"])];
    const lines = await gitFields(place, ["ls-files", ...options]);
    const names = (isUntracked: boolean): Names =>
      new Names(lines.filter((line) => line.startsWith("?") === isUntracked).map((line) => line.slice(2)));
    return new Listing(earlier ? earlier.#tracked : names(false), names(true));
  }

  /** The same object for as long as the tracked files are the same. */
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
