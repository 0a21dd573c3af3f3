import { isAbsolute, normalize } from "node:path";
import type { Plan } from "../plan.ts";
import type { Location } from "../source.ts";
import type { WorkflowSource } from "../syntax/format.ts";
import { readArgv } from "./commands.ts";
import { withDefaultSandbox } from "./permissions.ts";
import type { Scope } from "./scope.ts";
import { readBinding } from "./values.ts";

/** Reads `copy`, the list of ignored files to copy into a worktree or a branch. */
export function readCopy(paths: string[] | undefined, at: Location): string[] | undefined {
  for (const [index, path] of (paths ?? []).entries()) {
    if (isAbsolute(path) || /^\.\.?(\/|$)|(^|\/)\.git(\/|$)/.test(normalize(path)) || path.split("/").includes(".."))
      at.in(index).error(
        "must be a file or a folder below the run's own",
        "Write a path such as .env or config/local.",
      );
    else if (/[*?]/.test(path)) at.in(index).error("is a pattern, and `copy` takes only paths", "List each file.");
  }
  return paths;
}

export function compileWorkspace(source: WorkflowSource["workspace"], at: Location, scope: Scope): Plan["workspace"] {
  if (source === undefined || source === "here") return undefined;
  if (typeof source === "string") return source === "none" ? source : {};
  const { branch, start_point: startPoint, setup, copy } = source;
  if (typeof branch === "object" && !branch.from.startsWith("params."))
    at.in("branch", "from").error(
      "must name a param, since the branch is made before any step runs",
      "Write params.<name>.",
    );
  const name = typeof branch === "object" ? { from: branch.from } : branch;
  return {
    branch: name === undefined ? undefined : readBinding(name, at.in("branch"), scope)[0],
    prefix: typeof branch === "object" ? branch.prefix : undefined,
    startPoint,
    setup:
      setup === undefined
        ? undefined
        : withDefaultSandbox(
            { argv: readArgv(setup, at.in("setup")), timeoutMs: scope.timeoutMs ?? undefined },
            at.in("setup"),
            scope,
          ),
    copy: readCopy(copy, at.in("copy")),
  };
}
