import { Command, CommanderError, Option } from "commander";
import { PawlError } from "../base/errors.ts";
import { type Context, EXIT, printJson } from "./context.ts";
import { declareAnswering } from "./declare/answer.ts";
import { declareAuthoring, declareOthers } from "./declare/author.ts";
import { declareDatabase } from "./declare/database.ts";
import { declareImproving } from "./declare/improve.ts";
import { declareInspecting } from "./declare/inspect.ts";
import { declareLibrary } from "./declare/library.ts";
import { declareMcp } from "./declare/mcp.ts";
import { declareRunning } from "./declare/run.ts";
import { declareServing } from "./declare/serve.ts";
import { declareSharing } from "./declare/share.ts";
import { type Declare, type Finish, JSON_OPTION, repeated } from "./declare/shared.ts";
import { declareUi } from "./declare/ui.ts";
import { declareWorktrees } from "./declare/worktrees.ts";
import { VERSION } from "./install.ts";

const OVERVIEW = `
Examples:
  pawl new review && pawl run review
  pawl status
  pawl resume

Exit codes:
  0 completed, 1 failed or canceled, 2 refused, 3 blocked or waiting,
  130 or 143 interrupted

Every command takes --json, and has its own --help.`;

// Declaring a command loads none of its code.
const GROUPS: [heading: string, (declare: Declare, finish: Finish, context: Context) => void][] = [
  ["Run:", declareRunning],
  ["Answer:", declareAnswering],
  ["Look:", declareInspecting],
  ["Look:", declareUi],
  ["Worktrees:", declareWorktrees],
  ["Serve:", declareServing],
  ["Serve:", declareMcp],
  ["Write:", declareAuthoring],
  ["Library:", declareLibrary],
  ["Share:", declareSharing],
  ["Improve:", declareImproving],
  ["Other:", declareOthers],
];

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
      .option(...JSON_OPTION)
      .addHelpText("after", ["\nExamples:", ...examples].join("\n  pawl "));

  for (const [heading, declareGroup] of GROUPS) {
    program.commandsGroup(heading);
    declareGroup(declare, finish, context);
  }
  declareDatabase(program, context);
  program.helpCommand("help [command]", "Show a command's options and examples");
  // `--detach` starts this hidden command.
  program
    .command("drive <run>", { hidden: true })
    .action(async (run) => finish((await import("./commands/run.ts")).drive(context, run)));

  program.hook("preSubcommand", (_program, command) => refuseRepeats(command));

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

/** Refuses an option that is given twice, since Commander would silently keep only the last value. */
function refuseRepeats(command: Command): void {
  for (const option of command.options.filter(({ required, parseArg }) => required && parseArg !== repeated)) {
    let count = 0;
    command.on(`option:${option.name()}`, () => ++count > 1 && command.error(`${option.long} can be given only once`));
  }
}

function usageError({ code, message }: CommanderError, program: Command): PawlError {
  const command = program.commands.find((known) => known.name() === program.args[0]);
  const said = code === "commander.help" ? "name one of Pawl's commands" : message.replace(/^error: /, "");
  return new PawlError("USAGE", said.charAt(0).toUpperCase() + said.slice(1), {
    hint: `See: pawl ${command ? `${command.name()} ` : ""}--help`,
  });
}
