import type { Landing, RunWorkspace, Worktree } from "./types.ts";

/** Returns a workspace with no files, as a dry run uses. */
export function noFiles(folder: string): RunWorkspace & Worktree {
  return {
    folder,
    timeline: undefined,
    work: "",
    isClaimed: false,
    claim: async () => undefined,
    enter: async () => ({ ok: true, value: null }),
    snapshot: async () => null,
    diff: async () => "",
    isSame: async () => true,
    worktree: async (spec) => noFiles(spec.folder),
    handOut() {},
    noteLanded() {},
    stop: async () => {},
    release: async () => {},
    leave: async () => ({}),
    land: async (): Promise<Landing> => ({ landed: true }),
  };
}
