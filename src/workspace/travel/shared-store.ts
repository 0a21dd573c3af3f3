import { PawlError } from "../../base/errors.ts";

/** The part of the database through which the files of one tree of runs travel. It is removed with that tree. */
export interface SharedStore {
  get(name: string): Promise<string | undefined>;
  list(): Promise<Map<string, string>>;
  /** `blobs` are stored in the same commit, each under its SHA-256. */
  set(name: string, value: string, blobs?: string[]): Promise<void>;
  /** Changes a value only if it is still `from`, and returns whether it did. */
  swap(name: string, from: string | undefined, to: string): Promise<boolean>;
  blob(hash: string): Promise<string | undefined>;
}

/** The latest checkpoint of one workspace, and which machine has its files. */
export interface SyncState {
  /**
   * The epoch of the claim that wrote this state. A worker that has lost the run has a lower one, and may not write.
   */
  epoch: number;
  /** Identifies the run's folder on one machine. Only that machine's files can be newer than `checkpoint`. */
  holder: string;
  checkpoint?: string;
  /** The checkpoint that the workspace started from. */
  origin?: string;
  /** Why the holder could not send its newer files. */
  stuck?: { code: string; message: string; hint?: string };
  /** For a run, whether more than one machine has worked on it. */
  hasMoved?: true;
  /** For a worktree, the tries whose work has come back from a queue. */
  received?: string[];
}

/** The prefixes of the names in a `SharedStore`. */
export const NAMES = {
  run: "run ",
  worktree: "worktree ",
  checkpoint: "checkpoint ",
  span: "span ",
  artifacts: "artifacts",
} as const;

export async function readSyncState(shared: SharedStore, name: string): Promise<SyncState | undefined> {
  const text = await shared.get(name);
  return text === undefined ? undefined : JSON.parse(text);
}

export async function updateSyncState(
  shared: SharedStore,
  name: string,
  changes: Pick<SyncState, "epoch" | "holder"> & Partial<SyncState>,
): Promise<void> {
  for (;;) {
    const text = await shared.get(name);
    const old: Partial<SyncState> = JSON.parse(text ?? "{}");
    if (Number(old.epoch) > changes.epoch) throw new PawlError("RUN_HELD", "Another worker has taken the run");
    const now = JSON.stringify({ ...old, ...changes });
    if (now === text || (await shared.swap(name, text, now))) return;
  }
}
