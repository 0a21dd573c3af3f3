import { isObject, type Json, type JsonObject } from "../../base/json.ts";
import { WorkflowError } from "../../kernel/index.ts";
import type { UnitStep } from "../../plan/plan.ts";
import { parseReference } from "../../plan/reference.ts";
import type { Verdict } from "../../process/unit.ts";
import { commandCheck, verdictOf } from "../check/checks.ts";
import { checkOutput, withPrefix } from "../errors.ts";
import { unitKey } from "../execute/dispatch.ts";
import type { Job, Lane } from "../job.ts";
import { formatName } from "../names.ts";
import { stopUntilResumed } from "../record/internal-step.ts";
import { runSingle } from "./single.ts";

type Repeat = NonNullable<UnitStep["repeat"]>;

/**
 * Repeats a unit until a command passes or a field of its result is true. A resume after the last round checks again,
 * and then allows another `max` rounds.
 */
export async function runRepeat(job: Job, step: UnitStep, repeat: Repeat): Promise<Json> {
  const results: Json[] = [];
  for (let round = 1, limit = repeat.max; ; round++) {
    const lane = { ...job.lane, id: { ...job.lane.id, round } };
    const until = (pass?: number): Promise<Verdict> => askUntil(job, step, repeat, lane, pass, results.at(-1) ?? null);
    const verdict = await until();
    if (verdict.passed) break;
    if (round > limit) {
      const what =
        "output" in repeat.until
          ? `The field ${repeat.until.output} is still not true`
          : "The until command still fails";
      const message = `${what} after ${limit} ${limit === 1 ? "round" : "rounds"}`;
      const error = new WorkflowError(message, { code: "REPEAT_EXHAUSTED", details: { tail: verdict.feedback ?? "" } });
      await stopUntilResumed(job, lane, "max", error);
      if ((await until(2)).passed) break;
      limit += repeat.max;
    } else if (round === 2 && verdict.notRun) {
      // The first round may be meant to create the program, so it may be missing until then. A resume allows later
      // rounds to create it.
      await stopUntilResumed(job, lane, "max", notRun(verdict));
      if ((await until(2)).passed) break;
    }
    job.emitOnce(`round ${formatName(lane.id)}`, { type: "round", round });
    try {
      results.push(
        await runSingle(job, step, {
          ...lane,
          round: { number: round, max: limit, last: results.at(-1), printed: verdict.feedback },
        }),
      );
    } catch (error) {
      throw withPrefix(`Round ${round}`, error);
    }
  }
  return checkOutput("The list of results", repeat.output, results);
}

function notRun({ feedback = "" }: Verdict): WorkflowError {
  return new WorkflowError("The until command names a program that cannot be run, even after the first round", {
    code: "UNTIL_NOT_RUN",
    hint: "Fix `until` and use `pawl rerun`. If a later round creates that program, use `pawl resume`.",
    details: { tail: feedback },
  });
}

/** Reads a field of a result. It may be missing, as after a round whose failure was tolerated. */
function fieldOf(result: Json, field: string): Json | undefined {
  return parseReference(`item.${field}`).path.reduce<Json | undefined>(
    (value, part) => (isObject(value) || Array.isArray(value) ? (value as JsonObject)[part] : undefined),
    result,
  );
}

/**
 * Evaluates `until`. The command gets the unit's variables, so its key includes everything that the unit depends on.
 */
function askUntil(
  job: Job,
  { unit }: UnitStep,
  { until }: Repeat,
  lane: Lane,
  pass: number | undefined,
  last: Json,
): Promise<Verdict> {
  if ("output" in until) {
    // A dry run makes one round, unless a mock gives the result.
    const isSample = lane.id.round !== 1 && job.scope.tree.services.dryRun?.isSample(last) === true;
    return Promise.resolve({ passed: isSample || fieldOf(last, until.output) === true });
  }
  const check = commandCheck(job, lane, unit, until, { role: "until", pass }, last);
  return verdictOf(job, lane, { ...check, key: [unitKey(job, unit, lane), last] });
}
