import { InvalidArgumentError, Option } from "commander";
import { parseDuration } from "../../base/duration.ts";
import type { Context } from "../context.ts";
import { type Declare, type Finish, LATEST, STEP } from "./shared.ts";

const commands = (): Promise<typeof import("../commands/worktrees.ts")> => import("../commands/worktrees.ts");

const UNIT = "a step id, or one unit such as 'implement[2]'";

/** Parses an age. It must have a unit, since a bare 30 would be milliseconds where days are probably meant. */
function age(text: string): number {
  const ms = parseDuration(text);
  if (ms === 0 || (ms !== undefined && /[a-z]/i.test(text))) return ms;
  throw new InvalidArgumentError("It must be 0, or have a unit, as 12h and 30d do.");
}

export function declareWorktrees(declare: Declare, finish: Finish, context: Context): void {
  declare("diff", "Show what a run or one of its steps changed", "diff", "diff 4f2a fix", "diff 4f2a 'implement[2]'")
    .argument("[run]", LATEST)
    .argument("[unit]", UNIT)
    .action(async (run, unit) => finish((await commands()).diff(context, run, unit)));

  declare("artifacts", "Print the path of the folder that a run's steps share", "artifacts", "artifacts 4f2a --json")
    .argument("[run]", LATEST)
    .action(async (run) => finish((await import("../commands/artifacts.ts")).artifacts(context, run)));

  declare("fetch", "Bring the branch of a run on other machines to this repository", "fetch 4f2a")
    .argument("[run]", LATEST)
    .action(async (run) => finish((await commands()).fetch(context, run)));

  declare("rewind", "Put the folder back as it was after a step, or before a run", "rewind 4f2a plan", "rewind --undo")
    .argument("[run]", LATEST)
    .argument("[step]", `${STEP} (default: before the first)`)
    .option("--undo", "reverse the last rewind, or else what the last rerun put back")
    .action(async (run, step, options) => finish((await commands()).rewind(context, run, step, options)));

  declare("land", "Merge accepted work into the run's folder", "land", "land 4f2a 'implement[2]' --force")
    .argument("[run]", LATEST)
    .argument("[unit]", UNIT)
    .option("--force", "write conflicts with markers, and run no check")
    .addOption(new Option("--skip", "give the work up, so that the run can go on").conflicts("force"))
    .action(async (run, unit, options) => finish((await commands()).land(context, run, unit, options)));

  declare("gc", "Remove kept worktrees, and old runs with their logs", "gc", "gc --older-than 7d --yes", "gc 4f2a")
    .argument("[run]", "only this run's worktrees, even those that a resume would use; with --older-than, the run too")
    .option("--older-than <age>", "remove the runs that ended this long ago (default: 30d)", age)
    .option("-a, --all", "include every project, and old versions of bundles")
    .option("-y, --yes", "remove without asking")
    .action(async (run, options) => finish((await import("../commands/gc.ts")).gc(context, run, options)));
}
