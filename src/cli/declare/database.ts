import type { Command } from "commander";
import { shellWord } from "../../base/shell.ts";
import { resolveDatabase } from "../../runs/index.ts";
import type { Context } from "../context.ts";

/** The commands that work on runs without naming one. */
const OF_MANY_RUNS = ["list", "ui", "worker"];

function worksOnRuns(command: Command): boolean {
  return OF_MANY_RUNS.includes(command.name()) || command.registeredArguments.some((each) => each.name() === "run");
}

/** Adds `--database` to every command that works on stored runs. They must all have been declared. */
export function declareDatabase(program: Command, { app, cwd, out, err }: Context): void {
  const commands = program.commands.filter(worksOnRuns);
  for (const command of commands) command.option("--database <file or URL>", "use an application's own database");

  program.hook("preAction", (_program, command) => {
    const { database } = command.opts<{ database?: string }>();
    if (database !== undefined) {
      const words = `--database ${shellWord(app.useDatabase(database))}`;
      for (const channel of [out, err]) channel.option = { commands: commands.map((each) => each.name()), words };
    }
    // Units and detached processes inherit the variable. They may work in other folders, so it gets the full path.
    const named = database ?? process.env.PAWL_DATABASE_URL?.trim();
    if (named) process.env.PAWL_DATABASE_URL = resolveDatabase(named, cwd);
  });
}
