import { fingerprint, type Json } from "../base/json.ts";
import { WorkflowError } from "../kernel/index.ts";
import type { UnitStep } from "../plan/plan.ts";
import type { Verdict } from "../units/types.ts";
import { commandCheck, verdictOf } from "./checks.ts";
import { stopUntilResumed } from "./chore.ts";
import { copy } from "./dispatch.ts";
import { checkOutput, within } from "./errors.ts";
import type { Job, Lane } from "./job.ts";
import { formatName } from "./names.ts";
import { runSingle } from "./single.ts";

type Repeat = NonNullable<UnitStep["repeat"]>;

/** Rounds of one unit until a command passes. A resume after the last round checks again, and then grants as many more. */
export async function runRepeat(job: Job, step: UnitStep, repeat: Repeat): Promise<Json> {
  const results: Json[] = [];
  for (let round = 1, limit = repeat.max; ; round++) {
    // Once anything has really run, the files are no longer those that the later rounds of the past saw.
    const lane: Lane = { name: { ...job.lane.name, round }, mayCopy: job.reuse?.ran === 0 && !job.reuse.edited };
    const until = (part: string): Promise<Verdict> => checkUntil(job, step, repeat, lane, part, results.at(-1) ?? null);
    const verdict = await until("until");
    if (verdict.passed) break;
    if (round > limit) {
      const message = `The until command still fails after ${limit} ${limit === 1 ? "round" : "rounds"}`;
      await stopUntilResumed(
        job,
        lane,
        "max",
        new WorkflowError(message, { code: "REPEAT_EXHAUSTED", details: { tail: verdict.feedback ?? "" } }),
      );
      if ((await until("until~2")).passed) break;
      limit += repeat.max;
    } else if (round === 2 && verdict.notRun) {
      // The first round may have been meant to make the program. After a resume, so may any other.
      await stopUntilResumed(job, lane, "max", notRun(verdict));
      if ((await until("until~2")).passed) break;
    }
    job.tellOnce(`round ${formatName(lane.name)}`, { type: "round", round });
    try {
      results.push(await runSingle(job, step, lane));
    } catch (error) {
      throw within(`Round ${round}`, error);
    }
  }
  return checkOutput("The list of results", repeat.output, results);
}

function notRun({ feedback = "" }: Verdict): WorkflowError {
  return new WorkflowError("The until command names a program that cannot be run, even after the first round", {
    code: "UNTIL_NOT_RUN",
    hint: "Mend `until` and use `pawl rerun`. If a later round makes that program, use `pawl resume`.",
    details: { tail: feedback },
  });
}

async function checkUntil(
  job: Job,
  { unit }: UnitStep,
  { until }: Repeat,
  lane: Lane,
  part: string,
  last: Json,
): Promise<Verdict> {
  const work = commandCheck(job, lane, unit, until, part, last);
  const past = lane.mayCopy ? job.reuse?.past : undefined;
  // An old "not yet" stands only with the round that followed it.
  const stands = past && (past.hasResult(formatName(lane.name)) || past.sound.has(job.step.id));
  const kept = stands && past.result(formatName({ ...lane.name, part }), fingerprint(work.key));
  return kept ? ((await copy(job, lane, work, kept)) as unknown as Verdict) : verdictOf(job, lane, work);
}
