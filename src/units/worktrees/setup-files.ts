import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { stampOf, writeJson } from "../disk.ts";

/** In the worktree's own git folder, so that it goes when the worktree does. */
const FILE = "pawl-setup.json";

interface Noted {
  top: string;
  /** The commit that was checked out. */
  base: string;
  stamps: [name: string, stamp: string][];
  /** Those that git does not ignore. */
  visible: string[];
}

/** The files that `setup` made, changed or deleted. Each is `setup`'s for as long as nobody has written it since. */
export class SetupFiles {
  readonly #noted: Noted;
  readonly #stamps: Map<string, string>;

  private constructor(noted: Noted) {
    this.#noted = noted;
    this.#stamps = new Map(noted.stamps);
  }

  static note(gitDir: string, { top, base }: Pick<Noted, "top" | "base">, visible: string[], others: string[]): void {
    const stamps = [...new Set([...visible, ...others])].map((name) => [name, stampOf(top, name)]);
    writeJson(join(gitDir, FILE), { top, base, stamps, visible });
  }

  static read(gitDir: string): SetupFiles {
    const path = join(gitDir, FILE);
    return new SetupFiles(
      existsSync(path) ? JSON.parse(readFileSync(path, "utf8")) : { top: "", base: "", stamps: [], visible: [] },
    );
  }

  get base(): string {
    return this.#noted.base;
  }

  has(name: string): boolean {
    return this.#stamps.has(name) && this.#stamps.get(name) === stampOf(this.#noted.top, name);
  }

  /** Those that somebody has written or deleted since. */
  touched(): string[] {
    return [...this.#stamps.keys()].filter((name) => !this.has(name));
  }

  visible(): string[] {
    return this.#noted.visible.filter((name) => this.has(name));
  }
}
