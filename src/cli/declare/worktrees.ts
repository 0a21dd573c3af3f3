import { Option } from "commander";
import type { Context } from "../context.ts";
import { type Declare, type Finish, LATEST } from "./shared.ts";

const commands = (): Promise<typeof import("../commands/worktrees.ts")> => import("../commands/worktrees.ts");

const UNIT = "a step id, or one unit such as 'implement[2]'";

export function declareWorktrees(declare: Declare, finish: Finish, context: Context): void {
  declare("diff", "Show the work that units did in worktrees", "diff", "diff 4f2a 'implement[2]'")
    .argument("[run]", LATEST)
    .argument("[unit]", UNIT)
    .action(async (run, unit) => finish((await commands()).diff(context, run, unit)));

  declare("land", "Merge accepted work into the run's folder", "land", "land 4f2a 'implement[2]' --force")
    .argument("[run]", LATEST)
    .argument("[unit]", UNIT)
    .option("--force", "write conflicts with markers, and run no check")
    .addOption(new Option("--skip", "give the work up, so that the run can go on").conflicts("force"))
    .action(async (run, unit, options) => finish((await commands()).land(context, run, unit, options)));

  declare("gc", "List kept worktrees, and remove them", "gc", "gc --yes", "gc 4f2a --yes")
    .argument("[run]", "only this run's, even those that a resume would use")
    .option("-a, --all", "include every project")
    .option("-y, --yes", "remove without asking")
    .action(async (run, options) => finish((await commands()).gc(context, run, options)));
}
