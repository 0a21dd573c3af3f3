// A stamp is a path's times, size and inode. While it is unchanged, so is the file's content or the folder's listing.
import { statOf } from "../../base/files.ts";

const SIZE = 4;
/** These exceed one tick of the file system's clock. Where times are whole seconds, a tick may be two seconds. */
const TICK_MS = 25;
const COARSE_TICK_MS = 2000;

export interface Stamps {
  paths: string[];
  /**
   * There are four values for each path. They include the ctime because a program can restore the size and the mtime.
   */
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

  /** Records the path's stamp, and returns whether it equals the stamp at `index` of `earlier`. */
  take(path: string, earlier?: Stamps, index?: number): boolean {
    const now = Date.now();
    const stamp = stampOf(path);
    const changedAt = stamp[0] as number;
    // A second change within the same tick would leave the same stamp, so a recent stamp is stored as NaN, which
    // matches nothing.
    const isSettled = Math.abs(now - changedAt) > (changedAt % 1000 === 0 ? COARSE_TICK_MS : TICK_MS);
    this.#paths.push(path);
    this.#values.push(...(isSettled ? stamp : stamp.map(() => Number.NaN)));
    return (
      earlier !== undefined && index !== undefined && earlier.paths[index] === path && isStampAt(stamp, earlier, index)
    );
  }
}
