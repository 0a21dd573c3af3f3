import { PawlError } from "../../base/errors.ts";
import { type Answered, type Brief, briefsIn, questionsIn, type Report, type RunView } from "../../runs/index.ts";
import { answer, type Context, EXIT, printJson, printOutput, printText } from "../context.ts";
import { detach } from "../detach.ts";
import { ending } from "../ending.ts";
import { catchInterrupts } from "../interrupts.ts";
import { findPlace } from "../place.ts";
import { follow } from "../progress.ts";
import { briefFoot, briefHead, questionLines, verdictLines } from "../render/asks.ts";
import { summaryLine, unservedLines } from "../render/run.ts";
import { bold, count } from "../text.ts";
import { carryOnUnlessTaken, exitCode } from "./drive.ts";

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
  const answered = await context.app.answer(await context.app.find(prefix), step, given);
  return goOn(context, answered, given.approved ? "approved" : "rejected", options);
}

/** `words` is the answer, with the question's name before it if there are two. */
export async function reply(
  context: Context,
  prefix: string,
  words: string[],
  options: { detach?: true },
): Promise<number> {
  const { app } = context;
  const [given = "", step] = words.toReversed();
  const text = given === "-" ? await app.readResult(process.stdin) : given;
  const id = await app.find(prefix);
  if (step === undefined) await refuseNameAsAnswer(context, id, text);
  return goOn(context, await app.reply(id, step, text), "answered", options);
}

/** Whoever gives only a question's name has most likely left the answer out. */
async function refuseNameAsAnswer({ app }: Context, id: string, text: string): Promise<void> {
  const named = questionsIn(await app.view(id, { outputs: false })).find(({ name }) => name === text);
  if (named?.answer) throw new PawlError("USAGE", "The answer is missing", { hint: `Use: ${named.answer}` });
}

async function goOn(context: Context, answered: Answered, word: string, options: { detach?: true }): Promise<number> {
  const { app, err } = context;
  const { root, name, repeated, redacted, drive } = answered;
  err.print([[repeated ? `${name} was already ${word}.` : `You ${word} ${name}.`]]);
  if (redacted) err.print([["A secret in it was replaced by [redacted]."]]);
  const code = drive ? await carryOnUnlessTaken(context, root, options) : undefined;
  if (code !== undefined) return code;
  const run = await app.view(root, { outputs: context.json });
  if (context.json) printJson(context, run);
  err.print(run.error ? await ending(app, run) : unservedLines(run.unserved));
  return run.error ? exitCode(run) : EXIT.ok;
}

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
  // Whoever repeats a report has most likely lost what the first one printed.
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

/** The units that are ready or, with none, how the run stands. Each prompt costs its reader tokens, so `known` ones are only named. */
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
  else err.print([...(run.status === "completed" ? [] : [["No unit is ready."]]), ...(await ending(app, run))]);
}
