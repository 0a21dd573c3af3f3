// A stamp is what the file system says of a path. While it stays the same, so does the file, or the folder's list.
import { statOf } from "../../base/files.ts";

const SIZE = 4;
/** More than one tick of the clock that dates files. Where times are whole seconds, a tick may be two of them. */
const TICK_MS = 25;
const COARSE_TICK_MS = 2000;

export interface Stamps {
  paths: string[];
  /** Four for each path. A program can put back the size and the mtime, but not the ctime. */
  values: Float64Array;
}

function stampOf(path: string): number[] {
  const stats = statOf(path);
  return stats ? [stats.ctimeMs, stats.mtimeMs, stats.size, stats.ino] : [0, 0, 0, 0];
}

function isStampAt(stamp: number[], { values }: Stamps, index: number): boolean {
  for (let part = 0; part < SIZE; part++) if (stamp[part] !== values[SIZE * index + part]) return false;
  return true;
}

export function isUnchanged(stamps: Stamps): boolean {
  return stamps.paths.every((path, index) => isStampAt(stampOf(path), stamps, index));
}

/** Collects stamps. Each must be taken before its path is read. */
export class Stamper {
  readonly #paths: string[] = [];
  readonly #values: number[] = [];

  get stamps(): Stamps {
    return { paths: this.#paths, values: new Float64Array(this.#values) };
  }

  /** Says whether the path still has the stamp at `index` of `earlier`. */
  take(path: string, earlier?: Stamps, index?: number): boolean {
    const now = Date.now();
    const stamp = stampOf(path);
    const changedAt = stamp[0] as number;
    // A second change within the same tick would leave the same stamp, so such a one is stored to match nothing.
    const isSettled = Math.abs(now - changedAt) > (changedAt % 1000 === 0 ? COARSE_TICK_MS : TICK_MS);
    this.#paths.push(path);
    this.#values.push(...(isSettled ? stamp : stamp.map(() => Number.NaN)));
    return (
      earlier !== undefined && index !== undefined && earlier.paths[index] === path && isStampAt(stamp, earlier, index)
    );
  }
}
