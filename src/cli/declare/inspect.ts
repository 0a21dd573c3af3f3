import { Option } from "commander";
import { RUN_STATUSES } from "../../views/statuses.ts";
import type { Context } from "../context.ts";
import { type Declare, type Finish, LATEST, positiveInteger, STEP } from "./shared.ts";

const UNIT_PATH = "a step, an item, a round or a try, such as fix, review[2], fix@1 or deploy/upload";

const inspecting = (): Promise<typeof import("../commands/inspect.ts")> => import("../commands/inspect.ts");

export function declareInspecting(declare: Declare, finish: Finish, context: Context): void {
  declare("status", "Show a run's steps, and what continues it", "status", "status 4f2a --json")
    .argument("[run]", LATEST)
    .addOption(new Option("--markdown", "print a summary in GitHub's Markdown").conflicts("json"))
    .action(async (run, options) => finish((await inspecting()).status(context, run, options)));

  declare("list", "List this project's runs, newest first", "list --status failed", "list --all --limit 100")
    .option("-n, --limit <n>", "how many to show", positiveInteger, 20)
    .option("-a, --all", "include every project")
    .addOption(new Option("--status <status>", "only runs with this status").choices(RUN_STATUSES))
    .action(async (options) => finish((await inspecting()).list(context, options)));

  declare("logs", "Print what a run's units printed", "logs -f", "logs review", "logs 4f2a 'review[2]'")
    .argument("[run]", LATEST)
    .argument("[step]", UNIT_PATH)
    .option("-f, --follow", "keep printing until the run stops")
    .action(async (run, step, options) => finish((await inspecting()).logs(context, run, step, options)));

  declare(
    "tries",
    "Print each try of a unit: its prompt, result, diff and verdicts",
    "tries fix",
    "tries 4f2a 'review[2]'",
  )
    .argument("<run>", "a run's id or a prefix of it. Leave it out for this project's latest run")
    .argument("[unit]", UNIT_PATH)
    .usage("[options] [run] <unit>")
    .action(async (run, unit) => finish((await import("../commands/tries.ts")).tries(context, run, unit)));

  declare(
    "output",
    "Print the result of a run or of one step",
    "output",
    "output review > reviews.json",
    "output 4f2a review",
  )
    .argument("[run]", LATEST)
    .argument("[step]", STEP)
    .action(async (run, step) => finish((await inspecting()).output(context, run, step)));
}
