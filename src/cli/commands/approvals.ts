import { PawlError } from "../../base/errors.ts";
import { type Answered, questionsIn } from "../../runs/index.ts";
import { type Context, EXIT, printJson, respond } from "../context.ts";
import { outcomeLines } from "../outcome.ts";
import { questionLines, verdictLines } from "../render/asks.ts";
import { unservedLines } from "../render/run.ts";
import { findRunAndStep } from "../run-and-step.ts";
import { continueUnlessTaken, exitCode } from "./run.ts";

export async function questions(
  context: Context,
  prefix: string | undefined,
  step: string | undefined,
): Promise<number> {
  const target = await findRunAndStep(context.app, prefix, step);
  const open = await context.app.questions(target.id, { step: target.step });
  respond(context, open, () => open.flatMap((each) => [...questionLines(each), ...verdictLines(each), []]));
  if (open.length === 0 && !context.json)
    context.err.print([
      [`Run ${target.id} is not waiting for a person.`],
      ...(prefix === undefined ? [["For other runs, see: pawl list --status waiting"]] : []),
    ]);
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
  return continueAfterAnswer(context, answered, given.approved ? "approved" : "rejected", options);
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
  return continueAfterAnswer(context, await app.reply(id, step, text), "answered", options);
}

/** Refuses an answer that is only a question's name, since the real answer was most likely left out. */
async function refuseNameAsAnswer({ app }: Context, id: string, text: string): Promise<void> {
  const named = questionsIn(await app.view(id, { outputs: false })).find(({ name }) => name === text);
  if (named?.answer) throw new PawlError("USAGE", "The answer is missing", { hint: `Use: ${named.answer}` });
}

async function continueAfterAnswer(
  context: Context,
  answered: Answered,
  word: string,
  options: { detach?: true },
): Promise<number> {
  const { app, err } = context;
  const { root, name, repeated, redacted, drive } = answered;
  err.print([[repeated ? `${name} was already ${word}.` : `You ${word} ${name}.`]]);
  if (redacted) err.print([["A secret in it was replaced by [redacted]."]]);
  const code = drive ? await continueUnlessTaken(context, root, options) : undefined;
  if (code !== undefined) return code;
  const run = await app.view(root, { outputs: context.json });
  if (context.json) printJson(context, run);
  err.print(run.error ? await outcomeLines(app, run) : unservedLines(run));
  return run.error ? exitCode(run) : EXIT.ok;
}
