import { Option } from "commander";
import type { Context } from "../context.ts";
import {
  DETACH,
  type Declare,
  ENGINE,
  type Finish,
  LATEST,
  positiveInteger,
  positiveNumber,
  RUN,
  repeated,
  WORKFLOW,
} from "./shared.ts";

const running = (): Promise<typeof import("../commands/run.ts")> => import("../commands/run.ts");
const authoring = (): Promise<typeof import("../commands/author.ts")> => import("../commands/author.ts");

const SHARE_FOLDER = "do not wait for another run that is working in the folder";

export function declareRunning(declare: Declare, finish: Finish, context: Context): void {
  declare(
    "run",
    "Start a new run of a workflow or a task",
    "run review.md --base main",
    "run review.md --help                  # lists its params",
    "run tasks/nightly --detach",
    "run review.md --dry-run --mock results.yaml",
  )
    .usage("<workflow> [--<param> value]... [options]")
    .argument("[workflow]", WORKFLOW)
    .argument("[params...]", "--name value; repeat it for a list, or leave it bare for true")
    .option("-p, --param <name=value>", "set a param, even one named like an option", repeated)
    .option("--params <file>", "read params from a JSON or YAML file")
    .option("--engine <name>", ENGINE)
    .option("--on-branch <name>", "work on this branch, in a checkout of the run's own")
    .option("--start-point <ref>", "the commit that a new branch starts from (default: HEAD)")
    .option("--share-folder", SHARE_FOLDER)
    .option("--idempotency-key <key>", "a second start with this key gives the first run")
    .addOption(new Option("--detach", DETACH).conflicts("dryRun"))
    .addOption(new Option("--queue <name>", "hand the run to this queue's workers, and follow it").conflicts("dryRun"))
    .option("--dry-run", "walk the workflow, starting and storing nothing")
    .option("--mock <file>", "results by step id, for steps that are then not run")
    .helpOption(false)
    .option("-h, --help", "show this help, with the workflow's params")
    .allowUnknownOption()
    .action(async (target, flags, options, command) => {
      if (!options.help) return finish((await running()).run(context, target, flags, options));
      if (target) command.addHelpText("after", await (await authoring()).paramsHelp(context, target));
      command.help();
    });

  declare("resume", "Continue a run that stopped short", "resume", "resume 4f2a --max-tokens 5000000")
    .argument("[run]", LATEST)
    .option("-m, --message <hint>", "a hint for the next attempt")
    .option("--allow <command>", "let an agent that was refused go on, and run this; repeatable", repeated)
    .option("--max-units <n>", "raise the budget of units", positiveInteger)
    .option("--max-tokens <n>", "raise the budget of tokens", positiveInteger)
    .option("--max-cost-usd <dollars>", "raise the budget of cost", positiveNumber)
    .option("--keep-files", "go on although the branch has changed, or an `if` step has undone earlier work")
    .option("--engine <name>", "move the remaining prompts and judges to this engine")
    .option("--detach", DETACH)
    .action(async (run, options) => finish((await running()).resume(context, run, options)));

  declare("rerun", "Run today's source, reusing what no edit reaches", "rerun 4f2a --dry-run", "rerun 4f2a --from test")
    .argument("[run]", LATEST)
    .option("--from <step>", "run this step again, and all that follows it")
    .addOption(new Option("--on-branch <name>", "leave your folder alone, and rerun in a checkout of this branch"))
    .addOption(new Option("--keep-files", "put no file back, and go on in the folder as it is").conflicts("onBranch"))
    .option("--share-folder", SHARE_FOLDER)
    .option("-y, --yes", "put files back without asking")
    .option("--engine <name>", "move the prompts and judges that are not reused to this engine")
    .option("--dry-run", "list what would be reused and what would run")
    .addOption(new Option("--detach", DETACH).conflicts("dryRun"))
    .action(async (run, options) => finish((await running()).rerun(context, run, options)));

  declare("signal", "Send a signal to a run, and continue it", "signal 4f2a go", `signal 4f2a go '{"ok": true}'`)
    .argument("<run>", RUN)
    .argument("<name>", "the signal that a step waits for")
    .argument("[json]", "its payload (default: null)")
    .option("--detach", DETACH)
    .action(async (run, name, data, options) => finish((await running()).signal(context, run, name, data, options)));

  declare("cancel", "Stop a run, and wait until its processes are gone", "cancel 4f2a")
    .argument("<run>", RUN)
    .action(async (run) => finish((await running()).cancel(context, run)));
}
