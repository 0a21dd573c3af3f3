import { asBytes } from "../secrets/files.ts";
import { Fingerprints } from "../secrets/fingerprints.ts";
import { redact } from "../secrets/redactor.ts";
import { listSome } from "./disk.ts";

/**
 * Finds one run's secrets in files. A secret may have been rotated since a unit wrote it, or this process may lack its
 * variable, so secrets are also matched by the fingerprints stored in the run's folder.
 */
export class RunSecrets {
  readonly #values: Set<string>;
  readonly #fingerprints: Fingerprints;

  constructor(runFolder: string, values: string[]) {
    this.#values = new Set(values);
    this.#fingerprints = new Fingerprints(runFolder, values);
  }

  /** The secrets that were passed in, plus those found by fingerprint since. */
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

  /** Stores the fingerprints, so that a process without these secrets can still recognise them. */
  remember(): this {
    this.#fingerprints.note();
    return this;
  }

  /** Redacts a text that has one character per byte. */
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

  /** Lists a few file names for a message, with secrets redacted. */
  async listNames(names: string[], most?: number): Promise<string> {
    return listSome(await this.hideNames(names), most);
  }
}
