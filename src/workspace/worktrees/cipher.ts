// Git must hold all of a unit's work but no secrets. So a secret in a file is committed as an encrypted token, whose
// key is in the run's folder.
import { createCipheriv, createHmac, randomBytes } from "node:crypto";
import {
  existsSync,
  linkSync,
  lstatSync,
  readFileSync,
  readlinkSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { PawlError } from "../../base/errors.ts";
import { asBytes } from "../../secrets/files.ts";
import { Finder } from "../../secrets/finder.ts";
import { flush } from "../disk.ts";

const TOKEN = /\[sealed:([0-9a-f]{32})([0-9a-f]+)\]/g;

/** Returns what git would store: a file's bytes, or a link's target. */
function contentOf(path: string | Buffer): Buffer {
  return lstatSync(path).isSymbolicLink() ? readlinkSync(path, "buffer") : readFileSync(path);
}

export class SecretCipher {
  readonly #keyFile: string;
  /**
   * This file shows that a key once existed. A backup may omit keys, and tokens must not then be taken for plain text.
   */
  readonly #markFile: string;
  #key: Buffer | undefined;

  constructor(runFolder: string) {
    this.#keyFile = join(runFolder, "seal.key");
    this.#markFile = join(runFolder, "sealed");
  }

  /** Whether this run has ever encrypted a secret. Throws if it has and the key is missing. */
  get isUsed(): boolean {
    // Check the mark first, because it is created after the key.
    const [wasUsed, hasKey] = [existsSync(this.#markFile), existsSync(this.#keyFile)];
    if (hasKey || !wasUsed) return hasKey;
    throw new PawlError(
      "WORKTREE_MISSING",
      `${this.#keyFile} is missing, and is needed to decrypt the secrets in the run's work`,
      {
        hint: "Put it back, or use `pawl rerun --from <step>`.",
      },
    );
  }

  /**
   * Replaces secrets with tokens, except those that also occur in `spared`. The same secret always gives the same
   * token, so files merge as they otherwise would.
   */
  encrypt(given: Buffer, secrets: string[], spared: Buffer): Buffer {
    // Decrypt first, because a short secret may occur inside a token, which must not be encrypted twice.
    const bytes = this.decrypt(given);
    const [text, finder] = [bytes.toString("latin1"), new Finder(asBytes(secrets))];
    let [encrypted, done] = ["", 0];
    for (let find = finder.next(text, 0); find; find = finder.next(text, find.start + 1)) {
      const { start, end } = find;
      if (end <= Math.max(start, done) || spared.includes(bytes.subarray(start, end))) continue;
      const secret = bytes.subarray(Math.max(start, done), end);
      const tag = this.#tagOf(secret);
      encrypted += `${text.slice(done, start)}[sealed:${tag}${this.#cipher(tag, secret).toString("hex")}]`;
      done = end;
    }
    return Buffer.from(encrypted + text.slice(done), "latin1");
  }

  /** Another run's tokens are left as they are. */
  decrypt(bytes: Buffer): Buffer {
    if (!bytes.includes("[sealed:") || !this.isUsed) return bytes;
    const text = bytes.toString("latin1").replace(TOKEN, (token, tag: string, hex: string) => {
      const secret = this.#cipher(tag, Buffer.from(hex, "hex"));
      if (this.#tagOf(secret) !== tag) return token;
      return secret.toString("latin1");
    });
    return Buffer.from(text, "latin1");
  }

  /** Decrypts a file or link in place, and returns whether it held a token. */
  decryptFile(path: string | Buffer): boolean {
    const encrypted = contentOf(path);
    const decrypted = this.decrypt(encrypted);
    if (decrypted.equals(encrypted)) return false;
    if (lstatSync(path).isSymbolicLink()) {
      rmSync(path);
      symlinkSync(decrypted, path);
    } else writeFileSync(path, decrypted);
    return true;
  }

  #tagOf(secret: Buffer): string {
    return createHmac("sha256", this.#readKey().subarray(32)).update(secret).digest("hex").slice(0, 32);
  }

  /** CTR mode is its own inverse, so this both encrypts and decrypts. */
  #cipher(tag: string, bytes: Buffer): Buffer {
    return createCipheriv("aes-256-ctr", this.#readKey().subarray(0, 32), Buffer.from(tag, "hex")).update(bytes);
  }

  #readKey(): Buffer {
    if (!this.#key && !this.isUsed) {
      // Creating a hard link is atomic, and never replaces a key that another process has created.
      const temp = `${this.#keyFile}.${process.pid}`;
      writeFileSync(temp, randomBytes(64), { mode: 0o600, flush: true });
      try {
        linkSync(temp, this.#keyFile);
        flush(dirname(temp));
        writeFileSync(this.#markFile, "");
      } catch (error) {
        if (!this.isUsed) throw error;
      } finally {
        rmSync(temp);
      }
    }
    this.#key ??= readFileSync(this.#keyFile);
    return this.#key;
  }
}
