import { PawlError } from "../../base/errors.ts";
import type { LandingView } from "../../runs/index.ts";
import { type Context, EXIT, printJson, printText, respond } from "../context.ts";
import { catchInterrupts } from "../interrupts.ts";
import { failureLines } from "../render/errors.ts";
import { nextLines } from "../render/run.ts";
import { reportWaits, restoredLines } from "../restored.ts";
import { findRunAndStep } from "../run-and-step.ts";
import { bold, dim, type Line, toned } from "../text.ts";

export async function diff(context: Context, prefix: string | undefined, name: string | undefined): Promise<number> {
  const { id, step } = await findRunAndStep(context.app, prefix, name);
  const works = await context.app.worktrees.diff(id, step);
  if (context.json) printJson(context, works);
  else if (works.length === 0) context.err.print([[`Run ${id} has no recorded changes to show.`]]);
  for (const { unit, status, ref, worktree, diff } of context.json ? [] : works) {
    const facts = [status.replace("_", " "), ref, worktree, diff === "" && "no changes"].filter(Boolean).join(" · ");
    // `git apply` ignores this heading, so the output is still a valid patch.
    context.out.print([[bold(`==> ${unit} <==`), dim(` ${facts}`)]]);
    printText(context, diff);
  }
  return EXIT.ok;
}

export async function fetch(context: Context, prefix: string | undefined): Promise<number> {
  const fetched = await context.app.worktrees.fetch(await context.app.find(prefix));
  respond(context, fetched, () => [
    ["The branch ", bold(fetched.branch), ` has the run's commits, up to ${fetched.commit.slice(0, 12)}.`],
  ]);
  return EXIT.ok;
}

export async function rewind(
  context: Context,
  prefix: string | undefined,
  name: string | undefined,
  { undo }: { undo?: true },
): Promise<number> {
  const { app } = context;
  const isLast = undo && prefix === undefined;
  const { id, step } = isLast
    ? { id: await app.lastRewound(), step: undefined }
    : await findRunAndStep(context.app, prefix, name);
  if (undo && step !== undefined)
    throw new PawlError("USAGE", "--undo takes no step", { hint: `Use: pawl rewind ${id} --undo` });
  const rewound = await app.rewind(id, { step, undo, ...reportWaits(context) });
  respond(context, rewound, () => [
    ...(rewound.files.length === 0 ? [["No file had to be put back."]] : []),
    ...restoredLines(rewound, "Put back"),
    ...(rewound.keepsCommits ? [["The commits that were made since stay, as Pawl never moves HEAD back."]] : []),
    ...(undo ? [] : [["Undo it with: ", bold(`pawl rewind ${rewound.run} --undo`)]]),
  ]);
  return EXIT.ok;
}

const OUTCOMES = {
  unaccepted: "was not accepted",
  accepted: "did not land",
  landed: "landed",
  skipped: "was given up",
};

function landingLines({ unit, status, already, conflicts = [], error }: LandingView): Line[] {
  const outcome = `${OUTCOMES[status]}${already && status !== "unaccepted" ? " before" : ""}`;
  const marked = conflicts.map((name) => ["  ", toned("yellow", "conflict to resolve: "), name]);
  return [[bold(unit), ` ${outcome}`], ...marked, ...(error ? failureLines(error) : [])];
}

export async function land(
  context: Context,
  prefix: string | undefined,
  name: string | undefined,
  options: { force?: true; skip?: true },
): Promise<number> {
  const { app, out, err } = context;
  const { id, step } = await findRunAndStep(context.app, prefix, name);
  if (step === undefined && (options.force || options.skip)) {
    throw new PawlError("USAGE", `--${options.force ? "force" : "skip"} needs the name of a unit or a step`, {
      hint: `\`pawl land ${id}\` names those that cannot land.`,
    });
  }
  const { signal, exitCode } = catchInterrupts();
  const landings: LandingView[] = [];
  try {
    for await (const landing of app.worktrees.land(id, step, { ...options, signal, ...reportWaits(context) })) {
      landings.push(landing);
      if (!context.json) out.print(landingLines(landing));
    }
  } catch (error) {
    if (!signal.aborted) throw error;
  }
  if (context.json) printJson(context, landings);
  const isBlocked = landings.some(({ error }) => error);
  if (!isBlocked && !signal.aborted) err.print(nextLines(await app.view(id, { outputs: false })));
  return exitCode() ?? (isBlocked ? EXIT.blocked : EXIT.ok);
}
