// The workspace in which a rerun is planned. It follows the same timeline as the real rerun will, but writes no files.
import { noFiles } from "./no-files.ts";
import { Journal } from "./store/journal.ts";
import { Timeline, type TimelineOptions } from "./timeline.ts";
import type { RerunFiles, RunWorkspace, Worktree } from "./types.ts";

export interface Preview {
  workspace: RunWorkspace;
  /** Returns the checkpoint that the reused steps leave, with outside changes merged in. Rejects if they conflict. */
  target(): Promise<string>;
}

type Options = Pick<TimelineOptions, "store" | "env" | "isExempt">;

/** `owner` is the run under which any checkpoints made by merges are stored. */
export function previewRerun(
  options: Options,
  owner: string,
  folder: string,
  files: Omit<RerunFiles, "target">,
): Preview {
  let target: Promise<string> | undefined;

  function open(repo: string, path: string, start: string, root?: Timeline): RunWorkspace & Worktree {
    const journal = new Journal(undefined, owner, path);
    const inherited = root ? [] : files.changes;
    const timeline: Timeline = new Timeline({
      ...options,
      journal,
      inherited,
      root,
      scan: async () => timeline.current,
    });
    timeline.update({ pending: start, aliases: files.aliases }, { type: "mark", cause: "start", checkpoint: start });
    return {
      ...noFiles(repo),
      timeline,
      get work() {
        return timeline.current;
      },
      // A step that is not reused is assumed to change no files. No step that depends on it is reused anyway.
      async enter() {
        await findTarget().catch(() => {});
        return { ok: true, value: null };
      },
      snapshot: async () => timeline.current,
      worktree: async (spec) => open(spec.folder, spec.path, spec.origin as string, root ?? timeline),
    };
  }

  const workspace = open(folder, "", files.start);
  const findTarget = (): Promise<string> => (target ??= (workspace.timeline as Timeline).withAllChanges());
  return { workspace, target: findTarget };
}
