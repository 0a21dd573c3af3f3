import { asBytes } from "../secrets/files.ts";
import { Fingerprints } from "../secrets/fingerprints.ts";
import { redact } from "../secrets/redactor.ts";
import { listSome } from "./disk.ts";

/**
 * The secrets of one run, as they are looked for in files. One may have been replaced since a unit wrote it, or this
 * process may lack its variable, so they are also known by their fingerprints in the run's folder.
 */
export class RunSecrets {
  readonly #values: Set<string>;
  readonly #fingerprints: Fingerprints;

  constructor(runFolder: string, values: string[]) {
    this.#values = new Set(values);
    this.#fingerprints = new Fingerprints(runFolder, values);
  }

  /** Those that it was given, and those that it has come upon since. */
  get values(): string[] {
    return [...this.#values];
  }

  /** Whether the run has had a secret that this process was not given. */
  get isAnyMissing(): boolean {
    return this.#fingerprints.isAnyMissing;
  }

  get isEmpty(): boolean {
    return this.#values.size === 0 && !this.isAnyMissing;
  }

  /** So that a process which is not given these secrets will know them. */
  remember(): this {
    this.#fingerprints.note();
    return this;
  }

  /** For a text with one character for each byte. */
  async redactBytes(text: string): Promise<string> {
    for (const secret of await this.#fingerprints.findIn([text])) this.#values.add(secret);
    return redact(text, asBytes(this.values));
  }

  async areIn(text: string): Promise<boolean> {
    return (await this.redactBytes(text)) !== text;
  }

  async hideNames(names: string[]): Promise<string[]> {
    return names.length === 0 ? [] : (await this.redactBytes(names.join("\0"))).split("\0");
  }

  /** A few names of files, for a message. */
  async listNames(names: string[], most?: number): Promise<string> {
    return listSome(await this.hideNames(names), most);
  }
}
