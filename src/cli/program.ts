import { Command, CommanderError, InvalidArgumentError, Option } from "commander";
import { PawlError } from "../base/errors.ts";
import { type Context, EXIT, printJson } from "./context.ts";
import { VERSION } from "./install.ts";
import { RUN_STATUSES } from "./render/status.ts";

// Each group of commands is loaded only when one of them is called.
const driving = (): Promise<typeof import("./commands/drive.ts")> => import("./commands/drive.ts");
const looking = (): Promise<typeof import("./commands/look.ts")> => import("./commands/look.ts");
const authoring = (): Promise<typeof import("./commands/author.ts")> => import("./commands/author.ts");

const RUN = "any unique prefix of a run's id";
const LATEST = `${RUN} (default: this project's latest)`;
const WORKFLOW = "a Markdown file, a name in .pawl/workflows, or a ref such as tasks/nightly";
const STEP = "a step id, or a path such as build/test into a child run";
const ENGINE = "the engine for units that name none";
const DETACH = "drive the run in the background, and print its id";

const OVERVIEW = `
Examples:
  pawl new review && pawl run review
  pawl status
  pawl resume

Exit codes:
  0 completed, 1 failed or canceled, 2 refused, 3 blocked or waiting,
  130 or 143 interrupted

Every command takes --json, and has its own --help.`;

/** Declares a command, with its one-line summary and examples. */
type Declare = (name: string, summary: string, ...examples: string[]) => Command;
/** Keeps the exit code that a command resolves to. */
type Finish = (code: Promise<number>) => Promise<void>;

function positiveInteger(text: string): number {
  if (/^[1-9]\d{0,14}$/.test(text)) return Number(text);
  throw new InvalidArgumentError("It must be a whole number above 0.");
}

function positiveNumber(text: string): number {
  if (/^\d*\.?\d+$/.test(text) && Number(text) > 0) return Number(text);
  throw new InvalidArgumentError("It must be a number above 0.");
}

function declareDriving(declare: Declare, finish: Finish, context: Context): void {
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
    .option("-p, --param <name=value>", "set a param, even one named like an option", (pair, pairs: string[] = []) => [
      ...pairs,
      pair,
    ])
    .option("--params <file>", "read params from a JSON or YAML file")
    .option("--engine <name>", ENGINE)
    .addOption(new Option("--detach", DETACH).conflicts("dryRun"))
    .option("--dry-run", "walk the workflow, starting and storing nothing")
    .option("--mock <file>", "results for --dry-run, by step id")
    .helpOption(false)
    .option("-h, --help", "show this help, with the workflow's params")
    .allowUnknownOption()
    .action(async (target, flags, options, command) => {
      if (!options.help) return finish((await driving()).run(context, target, flags, options));
      if (target) command.addHelpText("after", await (await authoring()).paramsHelp(context, target));
      command.help();
    });

  declare("resume", "Continue a run that stopped short", "resume", "resume 4f2a --max-tokens 5000000")
    .argument("[run]", LATEST)
    .option("--max-units <n>", "raise the budget of units", positiveInteger)
    .option("--max-tokens <n>", "raise the budget of tokens", positiveInteger)
    .option("--max-cost-usd <dollars>", "raise the budget of cost", positiveNumber)
    .option("--detach", DETACH)
    .action(async (run, options) => finish((await driving()).resume(context, run, options)));

  declare("rerun", "Run today's source, reusing what no edit reaches", "rerun 4f2a --dry-run", "rerun 4f2a --from test")
    .argument("[run]", LATEST)
    .option("--from <step>", "run this step again, and all that follows it")
    .option("--dry-run", "list what would be reused and what would run")
    .addOption(new Option("--detach", DETACH).conflicts("dryRun"))
    .action(async (run, options) => finish((await driving()).rerun(context, run, options)));

  declare("signal", "Send a signal to a run, and continue it", "signal 4f2a go", `signal 4f2a go '{"ok": true}'`)
    .argument("<run>", RUN)
    .argument("<name>", "the signal that a step waits for")
    .argument("[json]", "its payload (default: null)")
    .option("--detach", DETACH)
    .action(async (run, name, data, options) => finish((await driving()).signal(context, run, name, data, options)));

  declare("cancel", "Stop a run, and wait until its processes are gone", "cancel 4f2a")
    .argument("<run>", RUN)
    .action(async (run) => finish((await driving()).cancel(context, run)));
}

function declareLooking(declare: Declare, finish: Finish, context: Context): void {
  declare("status", "Show a run's steps, and what continues it", "status", "status 4f2a --json")
    .argument("[run]", LATEST)
    .action(async (run) => finish((await looking()).status(context, run)));

  declare("list", "List this project's runs, newest first", "list --status failed", "list --all --limit 100")
    .option("-n, --limit <n>", "how many to show", positiveInteger, 20)
    .option("-a, --all", "include every project")
    .addOption(new Option("--status <status>", "only runs with this status").choices(RUN_STATUSES))
    .action(async (options) => finish((await looking()).list(context, options)));

  declare("logs", "Print what a run's units printed", "logs -f", "logs review", "logs 4f2a review")
    .argument("[run]", LATEST)
    .argument("[step]", STEP)
    .option("-f, --follow", "keep printing until the run stops")
    .action(async (run, step, options) => finish((await looking()).logs(context, run, step, options)));

  declare(
    "output",
    "Print the result of a run or of one step",
    "output",
    "output review > reviews.json",
    "output 4f2a review",
  )
    .argument("[run]", LATEST)
    .argument("[step]", STEP)
    .action(async (run, step) => finish((await looking()).output(context, run, step)));
}

function declareAuthoring(declare: Declare, finish: Finish, context: Context): void {
  declare("new", "Write a starter workflow", "new review", "new ci/release.md")
    .argument("<name>", "a name in .pawl/workflows, or a path that ends in .md")
    .action(async (name) => finish((await authoring()).create(context, name)));

  declare("check", "Check workflows and tasks without running them", "check", "check review.md")
    .argument("[paths...]", "files, refs or folders (default: this folder)")
    .action(async (paths) => finish((await authoring()).check(context, paths)));

  declare("plan", "Show the frozen plan that a run would follow", "plan review.md", "plan review.md --mermaid")
    .argument("<workflow>", WORKFLOW)
    .option("--mermaid", "print a Mermaid flowchart")
    .option("--engine <name>", ENGINE)
    .action(async (target, options) => finish((await authoring()).plan(context, target, options)));
}

function declareOthers(declare: Declare, finish: Finish, context: Context): void {
  declare("doctor", "Check this machine's set-up", "doctor").action(async () =>
    finish((await authoring()).doctor(context)),
  );
}

const GROUPS = { "Run:": declareDriving, "Look:": declareLooking, "Write:": declareAuthoring, "Other:": declareOthers };

/** Parses the command line and runs its command. Bad usage is a `USAGE` error. */
export async function dispatch(argv: string[], context: Context): Promise<number> {
  let code: number = EXIT.ok;
  let help = "";
  const finish: Finish = async (result) => {
    code = await result;
  };
  const program = new Command("pawl")
    .description("Run workflows of commands and AI coding agents that survive any crash.")
    .version(VERSION, "-V, --version", "show the version")
    .addOption(new Option("--json").hideHelp())
    .helpOption("-h, --help", "show this help")
    .addHelpText("after", OVERVIEW)
    .configureHelp({ subcommandTerm: (command) => command.name() })
    .enablePositionalOptions()
    .exitOverride()
    .configureOutput({ writeOut: (text) => (help += text), writeErr: () => {} });
  const declare: Declare = (name, summary, ...examples) =>
    program
      .command(name)
      .description(summary)
      .option("--json", "print one JSON value")
      .addHelpText("after", ["\nExamples:", ...examples].join("\n  pawl "));

  for (const [heading, declareGroup] of Object.entries(GROUPS)) {
    program.commandsGroup(heading);
    declareGroup(declare, finish, context);
  }
  program.helpCommand("help [command]", "Show a command's options and examples");
  // What `--detach` starts.
  program.command("drive <run>", { hidden: true }).action(async (run) => finish((await driving()).drive(context, run)));

  try {
    await program.parseAsync(argv.length === 0 ? ["--help"] : argv, { from: "user" });
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    if (error.exitCode !== 0) throw usageError(error, program);
    if (!context.json) context.out.write(help);
    else printJson(context, error.code === "commander.version" ? { version: VERSION } : { help });
  }
  return code;
}

function usageError({ code, message }: CommanderError, program: Command): PawlError {
  const command = program.commands.find((known) => known.name() === program.args[0]);
  const said = code === "commander.help" ? "name one of Pawl's commands" : message.replace(/^error: /, "");
  return new PawlError("USAGE", said.charAt(0).toUpperCase() + said.slice(1), {
    hint: `See: pawl ${command ? `${command.name()} ` : ""}--help`,
  });
}
