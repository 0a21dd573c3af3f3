import type { Json } from "../base/json.ts";
import { WorkflowError } from "../kernel/index.ts";
import type { UnitStep } from "../plan/plan.ts";
import type { Verdict } from "../units/types.ts";
import { commandCheck, verdictOf } from "./checks.ts";
import { stopUntilResumed } from "./chore.ts";
import { copy, unitKey, type Work } from "./dispatch.ts";
import { checkOutput, within } from "./errors.ts";
import type { Job, Lane } from "./job.ts";
import { formatName } from "./names.ts";
import { PastRounds } from "./past-rounds.ts";
import { runSingle } from "./single.ts";

type Repeat = NonNullable<UnitStep["repeat"]>;

/** Rounds of one unit until a command passes. A resume after the last round checks again, and then grants as many more. */
export async function runRepeat(job: Job, step: UnitStep, repeat: Repeat): Promise<Json> {
  const results: Json[] = [];
  const past = new PastRounds(job, untilCheck(job, step, repeat, laneOf(job, 1), "until", null).key);
  for (let round = 1, limit = repeat.max; ; round++) {
    const lane = { ...laneOf(job, round), mayCopy: past.keeps(round), isOwed: past.owes(round) };
    const check = (part: string): Work<Verdict> => untilCheck(job, step, repeat, lane, part, results.at(-1) ?? null);
    const until = (part: string): Promise<Verdict> => verdictOf(job, lane, check(part));
    const known = past.verdictBefore(round);
    const verdict: Verdict = known
      ? ((await copy(job, lane, check("until"), async () => known)) as typeof known)
      : await until("until");
    if (verdict.passed && !past.wentPast(round)) break;
    if (verdict.passed) {
      // The round failed, and those after it have done its work.
      job.tolerated.push(new WorkflowError(`Round ${round} failed in the earlier run`));
      results.push(null);
      continue;
    }
    while (round > limit && (known || past.wentPast(round))) limit += repeat.max;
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

function laneOf(job: Job, round: number): Lane {
  return { name: { ...job.lane.name, round }, mayCopy: false };
}

/** Its key has all that the unit depends on, which tells a rerun whether the earlier rounds were of the same work. */
function untilCheck(
  job: Job,
  { unit }: UnitStep,
  { until }: Repeat,
  lane: Lane,
  part: string,
  last: Json,
): Work<Verdict> {
  return { ...commandCheck(job, lane, unit, until, part, last), key: [unitKey(job, unit, lane), last] };
}
