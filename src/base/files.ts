import { chmodSync, renameSync, rmSync, type Stats, statSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";

const MAY_BE_MISSING = { throwIfNoEntry: false } as const;

/** Nothing for a path that cannot be reached, whatever the reason. */
export function statOf(path: string): Stats | undefined {
  try {
    return statSync(path, MAY_BE_MISSING);
  } catch {
    return undefined;
  }
}

/**
 * A reader finds the old content or the new, and never a part. With `flush` that holds after a power cut too. Without
 * a `mode`, the file keeps the one that it has.
 */
export function replaceFile(
  path: string,
  content: string | Uint8Array,
  options: { mode?: number; flush?: boolean },
): void {
  const draft = join(dirname(path), `.${basename(path)}.${process.pid}`);
  const kept = options.mode === undefined ? statOf(path)?.mode : undefined;
  try {
    writeFileSync(draft, content, { ...options, mode: options.mode ?? kept });
    if (kept !== undefined) chmodSync(draft, kept);
    renameSync(draft, path);
  } catch (error) {
    rmSync(draft, { force: true });
    throw error;
  }
}
