// A unit's output may contain secrets that this process was not given: those that the run had earlier, and any
// credential with a recognizable format. Files are searched only for known values, because they must be restored
// exactly.
import { CREDENTIAL, CREDENTIAL_PREFIX, unfinishedCredentialAt } from "../base/credentials.ts";
import type { Fingerprints } from "./fingerprints.ts";
import { REDACTED, Redactor, redactWith, type TextFilter } from "./redactor.ts";

/** This many characters before a chunk are enough to tell whether the chunk starts a word. */
const CONTEXT = 20;

class CredentialFilter implements TextFilter {
  hasReplaced = false;
  #context = "";
  #held = "";

  write(chunk: string): string {
    return this.#pass(chunk, false);
  }

  end(chunk = ""): string {
    const passed = this.#pass(chunk, true);
    this.#context = "";
    return passed;
  }

  #pass(chunk: string, isLast: boolean): string {
    const text = this.#context + this.#held + chunk;
    let done = this.#context.length;
    let holdFrom = isLast ? text.length : unfinishedCredentialAt(text, done);
    let passed = "";
    CREDENTIAL.lastIndex = done;
    for (let found = CREDENTIAL_PREFIX.test(text) && CREDENTIAL.exec(text); found; found = CREDENTIAL.exec(text)) {
      const end = found.index + found[0].length;
      if (end > holdFrom) {
        holdFrom = Math.min(holdFrom, found.index);
        break;
      }
      passed += text.slice(done, found.index) + REDACTED;
      done = end;
      this.hasReplaced = true;
    }
    this.#held = text.slice(holdFrom);
    this.#context = text.slice(Math.max(0, holdFrom - CONTEXT), holdFrom);
    return passed + text.slice(done, holdFrom);
  }
}

/**
 * Redacts the secrets that are known only by fingerprint. A fingerprint cannot recognize the start of a secret, so the
 * end of an unfinished line is always held back.
 */
class FormerSecretFilter implements TextFilter {
  hasReplaced = false;
  readonly #fingerprints: Fingerprints;
  #held = "";

  constructor(fingerprints: Fingerprints) {
    this.#fingerprints = fingerprints;
  }

  write(chunk: string): string {
    const text = this.end(chunk);
    const safe = Math.max(text.lastIndexOf("\n") + 1, text.length - this.#fingerprints.longestMissing);
    const cut = /[\udc00-\udfff]/.test(text.charAt(safe)) ? safe - 1 : safe;
    this.#held = text.slice(cut);
    return text.slice(0, cut);
  }

  end(chunk = ""): string {
    const text = this.#held + chunk;
    const found = this.#fingerprints.findInBytes(Buffer.from(text));
    this.#held = "";
    this.hasReplaced ||= found.length > 0;
    return new Redactor(found).end(text);
  }
}

/** Replaces every kind of secret in output that arrives in chunks. */
export class OutputRedactor implements TextFilter {
  readonly #filters: TextFilter[];

  /** `former` knows the secrets that the run had and that are not among `secrets`. */
  constructor(secrets: string[], former?: Fingerprints) {
    const ofFormer = former?.isAnyMissing ? [new FormerSecretFilter(former)] : [];
    this.#filters = [new Redactor(secrets), ...ofFormer, new CredentialFilter()];
  }

  get hasReplaced(): boolean {
    return this.#filters.some((filter) => filter.hasReplaced);
  }

  write(chunk: string): string {
    return this.#filters.reduce((text, filter) => filter.write(text), chunk);
  }

  end(chunk = ""): string {
    return this.#filters.reduce((text, filter) => filter.end(text), chunk);
  }
}

/** Returns a value with every kind of secret replaced in all of its strings and keys. */
export function redactOutput<T>(value: T, secrets: string[], former?: Fingerprints): T {
  return redactWith(value, secrets, new OutputRedactor(secrets, former));
}
