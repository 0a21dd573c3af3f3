import { except, PawlError } from "../base/errors.ts";
import type { App } from "../runs/index.ts";

export interface RunAndStep {
  id: string;
  step?: string;
}

const unlessMissing = except("RUN_NOT_FOUND");

/** Resolves the arguments `[run] [step]`. A single word may name a run, or a step of this project's latest run. */
export async function findRunAndStep(
  app: App,
  word: string | undefined,
  step: string | undefined,
): Promise<RunAndStep> {
  if (word === undefined || step !== undefined) return { id: await app.find(word), step };
  // Only the name of an item, a round or a try contains these characters.
  if (/[[#@]/.test(word)) return { id: await app.find(), step: word };
  const named = await app.find(word).catch(unlessMissing);
  if (named === word) return { id: named };
  const latest = await app.find().catch(unlessMissing);
  const steps = latest ? (await app.view(latest, { outputs: false })).steps.map(({ id }) => id) : [];
  if (latest && steps.includes(word.split("/")[0] as string)) {
    if (!named) return { id: latest, step: word };
    throw new PawlError("RUN_AMBIGUOUS", `"${word}" is a step of the latest run, and also starts the id of a run`, {
      hint: `For the step, write ${latest} ${word}. For the run, write ${named}.`,
    });
  }
  if (named || !latest) return { id: named ?? (await app.find(word)) };
  throw new PawlError("RUN_NOT_FOUND", `"${word}" is neither the start of a run's id nor a step of the latest run`, {
    hint: `Its steps are: ${steps.join(", ")}. \`pawl list --all\` shows the runs of every project.`,
  });
}
