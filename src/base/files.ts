import { renameSync, type Stats, statSync, writeFileSync } from "node:fs";

const MAY_BE_MISSING = { throwIfNoEntry: false } as const;

/** Nothing for a path that cannot be reached, whatever the reason. */
export function statOf(path: string): Stats | undefined {
  try {
    return statSync(path, MAY_BE_MISSING);
  } catch {
    return undefined;
  }
}

/** A reader finds the old content or the new, and never a part. With `flush` that holds after a power cut too. */
export function replaceFile(path: string, content: string, options: { mode: number; flush?: boolean }): void {
  const draft = `${path}.${process.pid}`;
  writeFileSync(draft, content, options);
  renameSync(draft, path);
}
