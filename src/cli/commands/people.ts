import type { Report, RunView } from "../../app/index.ts";
import { PawlError } from "../../base/errors.ts";
import { answer, type Context, EXIT, printJson, printResult, printText } from "../context.ts";
import { detach } from "../detach.ts";
import { ending } from "../ending.ts";
import { catchInterrupts } from "../interrupts.ts";
import { findPlace } from "../place.ts";
import { follow } from "../progress.ts";
import { briefFoot, briefHead, questionLines, verdictLines } from "../render/asks.ts";
import { summaryLine } from "../render/run.ts";
import { count } from "../text.ts";
import { carryOn, exitCode } from "./drive.ts";

export async function questions(
  context: Context,
  prefix: string | undefined,
  step: string | undefined,
): Promise<number> {
  const place = await findPlace(context.app, prefix, step);
  const open = await context.app.questions(place.id, { step: place.step });
  answer(context, open, () => open.flatMap((each) => [...questionLines(each), ...verdictLines(each), []]));
  if (open.length === 0 && !context.json) context.err.print([[`Run ${place.id} is not waiting for a person.`]]);
  return EXIT.ok;
}

export async function verdict(
  context: Context,
  prefix: string,
  step: string | undefined,
  given: { approved: boolean; reason?: string },
  options: { detach?: true },
): Promise<number> {
  const { app, err } = context;
  const { root, name, repeated, drive } = await app.answer(await app.find(prefix), step, given);
  const word = given.approved ? "approved" : "rejected";
  err.print([[repeated ? `${name} was already ${word}.` : `You ${word} ${name}.`]]);
  if (drive) return carryOn(context, root, options);
  const run = await app.view(root, { outputs: context.json });
  if (context.json) printJson(context, run);
  if (!run.error) return EXIT.ok;
  err.print(await ending(app, run));
  return exitCode(run);
}

export async function brief(context: Context, prefix: string | undefined): Promise<number> {
  const { app } = context;
  await printBriefs(context, await app.view(await app.find(prefix), { outputs: context.json }));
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
  const { root, repeated, redacted } = await app.report(id, unit, given);
  err.print([[repeated ? `${unit} was already reported.` : `Reported ${unit}.`]]);
  if (redacted) err.print([["A secret in it was replaced by [redacted]."]]);

  const interrupts = catchInterrupts();
  const progress = await follow(app.watch(root), err);
  await app.advance(root, { detach: (run) => detach(app, run), signal: interrupts.signal }).finally(progress.stop);
  interrupts.release();
  const run = await app.view(root, { outputs: context.json });
  await printBriefs(context, run);
  if (run.status === "completed" && !context.json) {
    const output = await app.output(root);
    if (output !== null) printResult(context, output);
  }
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

/** The units that are ready or, with none, how the run stands. */
async function printBriefs(context: Context, run: RunView): Promise<void> {
  const { app, out, err } = context;
  const units = await app.briefs(run);
  if (context.json) return printJson(context, { ...run, units });
  for (const unit of units) {
    out.print(briefHead(unit));
    printText(context, `${unit.prompt.trimEnd()}\n`);
    out.print(briefFoot(unit));
  }
  if (units.length > 0) err.print([[...summaryLine(run), ` · ${count(units.length, "unit")} ready`]]);
  else err.print([...(run.status === "completed" ? [] : [["No unit is ready."]]), ...(await ending(app, run))]);
}
