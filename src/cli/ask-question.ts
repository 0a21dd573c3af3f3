import { createInterface, type Interface } from "node:readline/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { PawlError } from "../base/errors.ts";
import { type Question, questionsIn } from "../runs/index.ts";
import type { Context } from "./context.ts";
import { questionLines } from "./render/asks.ts";
import { refusalLines } from "./render/errors.ts";
import { dim } from "./text.ts";

const CLIP = { lines: 200, hint: "Answer s to see all." };
/** Input is discarded for this long, so that keys typed before the question appeared do not answer it. */
const DRAIN_MS = 100;

type Verdict = { approved: boolean; reason?: string };

/**
 * Asks one question at the terminal, and stores the answer. It returns false if the person postpones it. The terminal
 * stays in line mode, so a kill leaves no mode behind, and Ctrl-C still sends SIGINT.
 */
export async function askQuestion(context: Context, id: string, name: string, stop: AbortSignal): Promise<boolean> {
  const { app, err } = context;
  const input = createInterface({ input: process.stdin, output: err.stream, terminal: false });
  const [over, left] = [new AbortController(), new AbortController()];
  input.once("close", () => left.abort());
  const signal = AbortSignal.any([stop, over.signal, left.signal]);
  const watching = untilClosed(context, id, name, signal).catch(() => {});
  watching.then(() => over.abort());
  try {
    const [[question]] = await Promise.all([app.questions(id, { step: name }), sleep(DRAIN_MS)]);
    if (question?.answer) return await askReply(context, id, input, question, signal);
    const verdict = question && (await askVerdict(context, input, question, signal));
    if (verdict) await app.answer(id, name, verdict);
    return verdict !== null;
  } catch (error) {
    if (error instanceof PawlError && ["QUESTION_CLOSED", "NO_QUESTION"].includes(error.code)) {
      err.print(refusalLines(error));
      return true;
    }
    if (!signal.aborted) throw error;
    err.print([[], ...(stop.aborted || left.signal.aborted ? [] : [[dim(`${name} was settled elsewhere.`)]])]);
    return !left.signal.aborted;
  } finally {
    input.close();
    await watching;
  }
}

/**
 * Asks for a verdict, and returns null for "later". Only a whole word or its first letter counts, so an empty line
 * approves nothing.
 */
async function askVerdict(
  { err }: Context,
  input: Interface,
  asked: Question,
  signal: AbortSignal,
): Promise<Verdict | null> {
  const ask = async (prompt: string): Promise<string> => (await input.question(prompt, { signal })).trim();
  err.print(questionLines(asked, CLIP));
  for (;;) {
    const word = (await ask("Approve? [y]es, [n]o, [l]ater: ")).toLowerCase();
    if (word === "y" || word === "yes") return { approved: true };
    if (word === "l" || word === "later") return null;
    if (word === "s") err.print(questionLines(asked));
    const reason = (word === "n" || word === "no") && (await ask("What must change? "));
    if (reason) return { approved: false, reason };
  }
}

/** Asks until the answer fits. An empty line leaves the question for later. */
async function askReply(
  { app, err }: Context,
  id: string,
  input: Interface,
  asked: Question,
  signal: AbortSignal,
): Promise<boolean> {
  err.print(questionLines(asked));
  for (;;) {
    const text = await input.question("Your answer (or an empty line, for later): ", { signal });
    if (text.trim() === "") return false;
    try {
      await app.reply(id, asked.name, text);
      return true;
    } catch (error) {
      if (!(error instanceof PawlError) || error.code !== "VALIDATION_ERROR") throw error;
      err.print(refusalLines(error));
    }
  }
}

async function untilClosed({ app }: Context, id: string, name: string, signal: AbortSignal): Promise<void> {
  await app.watch(id).until((run) => !questionsIn(run).some((open) => open.name === name), { signal });
}
