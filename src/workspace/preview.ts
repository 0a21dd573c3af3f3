// The workspace of a rerun that is only walked. It follows the same timeline as the real one will, and writes nothing.
import { noFiles } from "./none.ts";
import { Journal } from "./store/journal.ts";
import { Timeline, type TimelineOptions } from "./timeline.ts";
import type { RerunFiles, RunWorkspace, Worktree } from "./types.ts";

export interface Preview {
  workspace: RunWorkspace;
  /** Where the reused steps leave the folder, with the outside changes merged in. It rejects if they conflict. */
  target(): Promise<string>;
}

type Options = Pick<TimelineOptions, "store" | "env" | "isExempt">;

/** `owner` is the run that keeps any checkpoint which a merge makes. */
export function previewRerun(
  options: Options,
  owner: string,
  folder: string,
  files: Omit<RerunFiles, "target">,
): Preview {
  let target: Promise<string> | undefined;

  function open(place: string, path: string, start: string, root?: Timeline): RunWorkspace & Worktree {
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
      ...noFiles(place),
      timeline,
      get work() {
        return timeline.current;
      },
      // What really runs is taken to change no file. Nothing that waits for it is reused in any case.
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
