import { spawn } from "node:child_process";
import { once } from "node:events";
import { messageOf, PawlError } from "../../base/errors.ts";
import { type Context, EXIT, respond } from "../context.ts";
import { catchInterrupts } from "../interrupts.ts";
import { bold } from "../text.ts";

export async function tell(context: Context, prefix: string, unit: string, given: string): Promise<number> {
  const { app, err } = context;
  const id = await app.find(prefix);
  const told = await app.tell(id, unit, given === "-" ? await app.readResult(process.stdin) : given);
  const later = `The message is stored. No process drives the run, so ${told.unit} gets it after: pawl resume ${id}`;
  respond(context, told, () => [[told.delivered ? `Told ${told.unit}.` : later]]);
  if (told.redacted) err.print([["A secret in it was replaced by [redacted]."]]);
  return EXIT.ok;
}

export async function attach(context: Context, prefix: string, word: string): Promise<number> {
  const { app, err } = context;
  const id = await app.find(prefix);
  const {
    unit,
    argv: [program = "", ...args],
    cwd,
    env,
  } = await app.attach(id, word);
  err.print([[`Opening the conversation of ${unit}, in ${cwd}`]]);
  // Ctrl-C is left to the agent. This process must survive it, since the person holds the conversation only while it
  // lives.
  const interrupts = catchInterrupts();
  const stdio = ["inherit", context.json ? 2 : "inherit", "inherit"] as const;
  const next = `pawl resume ${id}`;
  const [code] = await once(spawn(program, args, { cwd, env: { ...process.env, ...env }, stdio: [...stdio] }), "exit")
    .catch((error) => {
      throw new PawlError("ATTACH_REFUSED", `${program} cannot be started: ${messageOf(error)}`, {
        hint: `The agent has been stopped. Attach again from a shell that has ${program} on its PATH. \`${next}\` would take the agent's work as it is.`,
      });
    })
    .finally(interrupts.release);
  if (context.json) respond(context, { unit, next }, () => []);
  err.print([["To continue the run with the files as they are now: ", bold(next)]]);
  return code === 0 ? EXIT.ok : EXIT.failed;
}
