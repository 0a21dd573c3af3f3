import { InvalidArgumentError, Option } from "commander";
import { parseDuration } from "../../base/duration.ts";
import type { Context } from "../context.ts";
import { type Declare, type Finish, JSON_OPTION, positiveInteger, repeated } from "./shared.ts";

const serving = (): Promise<typeof import("../commands/serve.ts")> => import("../commands/serve.ts");

const TASK = "a task's file, or a ref such as tasks/nightly";

function lease(text: string): number {
  const ms = parseDuration(text);
  if (ms !== undefined && ms >= 1000) return ms;
  throw new InvalidArgumentError("It must be a duration of 1s or more, such as 30s or 2m.");
}

export function declareServing(declare: Declare, finish: Finish, context: Context): void {
  declare(
    "worker",
    "Serve queues and schedules until stopped",
    "worker",
    "worker jobs.ts --queue mail --concurrency 50",
  )
    .argument("[modules...]", "JavaScript or TypeScript files that export workflows")
    .option("--queue <name>", "a queue to serve; repeat it for more (default: default)", repeated)
    .option("--concurrency <n>", "how many runs work at once (default: 10)", positiveInteger)
    .option("--lease <duration>", "how long a silent worker keeps its runs from other machines (default: 3m)", lease)
    .option("--folder <dir>", "where Markdown runs work (default: where each was started)")
    .action(async (modules, options) => finish((await serving()).worker(context, modules, options)));

  const schedule = declare(
    "schedule",
    "Enable, disable and list schedules and triggers",
    "schedule enable tasks/nightly",
    "schedule enable tasks/nightly --service systemd",
    "schedule list",
  );
  schedule
    .command("enable")
    .description("Have workers run a task at the times in its `schedule`, and for the items that its `on` polls")
    .argument("<task>", TASK)
    .option("--queue <name>", "the queue whose workers run it", "default")
    .addOption(
      new Option("--service <manager>", "print a file that keeps a worker running").choices(["systemd", "launchd"]),
    )
    .option(...JSON_OPTION)
    .action(async (task, options) => finish((await serving()).enable(context, task, options)));
  schedule
    .command("disable")
    .description("Start no more runs of a task. One that is going is left to finish")
    .argument("<task>", `${TASK}, or a schedule's name`)
    .option(...JSON_OPTION)
    .action(async (task) => finish((await serving()).disable(context, task)));
  schedule
    .command("list")
    .description("List the schedules of every project")
    .option(...JSON_OPTION)
    .action(async () => finish((await serving()).list(context)));
}
