// With these commands, the agent that called Pawl does the units of `engine: driver` itself.
import { PawlError } from "../../base/errors.ts";
import { type Brief, briefsIn, type Report, type RunView } from "../../runs/index.ts";
import { type Context, EXIT, printJson, printOutput, printText } from "../context.ts";
import { detach } from "../detach.ts";
import { catchInterrupts } from "../interrupts.ts";
import { outcomeLines } from "../outcome.ts";
import { follow } from "../progress.ts";
import { briefFoot, briefHead } from "../render/asks.ts";
import { summaryLine } from "../render/run.ts";
import { bold, count } from "../text.ts";
import { exitCode } from "./run.ts";

export async function brief(context: Context, prefix: string | undefined, unit: string | undefined): Promise<number> {
  const { app } = context;
  const run = await app.view(await app.find(prefix), { outputs: context.json });
  await printBriefs(context, run, await app.briefs(run, unit));
  return EXIT.ok;
}

interface ReportOptions {
  result?: string;
  file?: string;
  fail?: string;
  reason?: Extract<Report, { failure: string }>["reason"];
  tokens?: number;
  costUsd?: number;
}

export async function report(context: Context, prefix: string, unit: string, options: ReportOptions): Promise<number> {
  const { app, err } = context;
  const id = await app.find(prefix);
  const given = await readReport(context, options);
  const earlier = briefsIn(await app.view(id, { outputs: false })).map((each) => each.unit);
  const { root, repeated, redacted } = await app.report(id, unit, given);
  err.print([[repeated ? `${unit} was already reported.` : `Reported ${unit}.`]]);
  if (redacted) err.print([["A secret in it was replaced by [redacted]."]]);

  const interrupts = catchInterrupts();
  const progress = await follow(app.watch(root), err);
  await app.advance(root, { detach: (run) => detach(app, run), signal: interrupts.signal }).finally(progress.stop);
  interrupts.release();
  const run = await app.view(root, { outputs: context.json });
  // A caller that repeats a report has most likely lost the first one's output, so every prompt is printed again.
  await printBriefs(context, run, await app.briefs(run), new Set(repeated ? [] : earlier));
  if (run.status === "completed" && !context.json) await printOutput(context, root);
  return interrupts.exitCode() ?? (run.error || run.status === "completed" ? exitCode(run) : EXIT.blocked);
}

async function readReport({ app }: Context, options: ReportOptions): Promise<Report> {
  const { result, file = "-", fail, reason, tokens, costUsd } = options;
  if (fail !== undefined) return { failure: fail, reason, tokens, costUsd };
  if (reason) throw new PawlError("USAGE", "--reason is only for a failure", { hint: "Add --fail <why>." });
  const hint =
    "Give --result <text>, --file <path> or --fail <why>, or pipe the result in. For none, write --result ''.";
  if (result === undefined && file === "-" && process.stdin.isTTY)
    throw new PawlError("USAGE", "No result is given", { hint });
  const text = result ?? (await app.readResult(file === "-" ? process.stdin : file));
  // An agent's shell has an empty stdin, so a forgotten result would pass for a finished unit.
  if (result === undefined && text.trim() === "") throw new PawlError("USAGE", "The result is empty", { hint });
  return { result: text, tokens, costUsd };
}

/**
 * Prints the units that are ready, or the run's status if there are none. A prompt costs its reader tokens, so the
 * units in `known` are only named.
 */
async function printBriefs(context: Context, run: RunView, units: Brief[], known = new Set<string>()): Promise<void> {
  const { app, out, err } = context;
  if (context.json) return printJson(context, { ...run, units });
  for (const unit of units.filter((each) => !known.has(each.unit))) {
    out.print(briefHead(unit));
    printText(context, `${unit.prompt.trimEnd()}\n`);
    out.print(briefFoot(unit));
  }
  const earlier = units.map(({ unit }) => unit).filter((unit) => known.has(unit));
  if (earlier.length > 0)
    out.print([[`Still ready: ${earlier.join(", ")}`], ["Their prompts: ", bold(`pawl brief ${run.id}`)]]);
  if (units.length > 0) err.print([[...summaryLine(run), ` · ${count(briefsIn(run).length, "unit")} ready`]]);
  else err.print([...(run.status === "completed" ? [] : [["No unit is ready."]]), ...(await outcomeLines(app, run))]);
}
