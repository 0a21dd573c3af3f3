import { except, PawlError } from "../../base/errors.ts";
import type { Json } from "../../base/json.ts";
import { formatName, parseName } from "../../flow/names.ts";
import { addUsage, type Usage } from "../../kernel/index.ts";
import { cardsOf } from "../../views/dashboard/cards.ts";
import type { Excerpts } from "../../views/dashboard/excerpt.ts";
import { expandStates, stateOfLetter } from "../../views/dashboard/item-states.ts";
import type { LiveRun } from "../../views/dashboard/live-run.ts";
import type { Excerpt, StepCard, UnitDetail } from "../../views/dashboard/views.ts";
import { spendOf } from "../../views/format.ts";
import { type History, type Lane, laneName, latestWork, notesOf } from "../../views/model/history.ts";
import { locate } from "../../views/tries.ts";
import type { ItemFailure } from "../../views/types.ts";
import { changesOf } from "../approvals/questions.ts";
import type { Session } from "../session.ts";
import { triesIn } from "../tries.ts";
import { diff, diffOfSpan } from "../worktrees/diff.ts";
import { instructionsOf } from "./instructions.ts";

export async function unitDetail(
  session: Session,
  excerpts: Excerpts,
  run: LiveRun,
  unit: string,
): Promise<UnitDetail> {
  const history = await run.history();
  const { step: id, lane } = locate(history, run.id, unit);
  const { state } = history.model;
  const step = run.plan?.steps.find((each) => each.id === id);
  const work = step && "unit" in step ? step : undefined;
  const tries = await triesIn(session, run.snapshot.run, history, lane);
  const seq = state.steps.get(unit)?.outputSeq;
  const own = tries.findLast((each) => each.result !== undefined)?.result;
  const result = seq === undefined ? own : ((await session.kernel.value(run.id, seq)) as Json | undefined);
  const rounds = unit === id && work?.kind === "unit" && work.repeat ? (history.attempts.get(id) ?? []) : [];
  const index = lane?.unit.index ?? (run.plan && parseName(unit)?.index);
  const excerptOf = (value: Json | undefined): Excerpt | undefined =>
    value === undefined ? undefined : excerpts.of(value);
  // An item can fail without an attempt, when an item that it needs has failed.
  const failure = (state.isPlan ? state.steps : state.maps).get(id)?.items?.failures.get(index ?? -1);
  return {
    ...{ unit, step: id, item: lane?.item ?? failure?.item },
    ...(await statusOfUnit(session, run, history, id, unit, failure)),
    ...(work ? await instructionsOf(session, excerpts, run, work, index) : { criteria: [] }),
    tries: tries.map(({ prompts, questions, result: given, span, ...rest }) => ({
      ...rest,
      prompts: prompts.map(({ to, text }) => ({ to, ...excerpts.of(text) })),
      questions: questions?.map(({ question, answer }) => ({ question, answer: excerptOf(answer) })),
      result: excerptOf(given),
      hasDiff: span !== undefined,
    })),
    result: excerptOf(result),
    child: tries.findLast((each) => each.child)?.child,
    rounds: [...new Set(rounds.map((attempt) => laneName(attempt.unit)))].map((name) => ({
      unit: name,
      hasWork: latestWork(history.lanes.get(name)) !== undefined,
    })),
    // The items of a map in one folder share their step's checkpoint.
    hasDiff: Boolean(
      worktreeOf(run, lane) ?? notesOf(lane, "question").at(-1)?.shown ?? (state.hasCheckpoints && index === undefined),
    ),
  };
}

/** A step has the status of its card, an item that of its cell, and the latest round that of its step. */
async function statusOfUnit(
  { kernel }: Session,
  run: LiveRun,
  history: History,
  step: string,
  unit: string,
  failure: ItemFailure | undefined,
): Promise<Pick<UnitDetail, "status" | "error" | "usage">> {
  const { state } = history.model;
  const isWanted = ({ id }: StepCard): boolean => id === step;
  const card = (run.cards.find(isWanted) ?? cardsOf(run.snapshot, state).find(isWanted)) as StepCard;
  if (unit === step) return { status: card.status, error: card.error, usage: card.usage };
  const lane = history.lanes.get(unit);
  if (!lane) return { status: failure ? "failed" : "pending", error: failure?.error, usage: spendOf() };
  const { index, round } = lane.unit;
  const children = [...new Set(lane.attempts.flatMap(({ child }) => child ?? []))];
  const inFlight = [...new Set(lane.attempts.map(({ name }) => state.spending.get(name)?.usage ?? {}))];
  const usages = [...lane.attempts.map(({ usage = {} }) => usage), ...inFlight];
  const usage = spendOf(
    [...usages, ...(await Promise.all(children.map((id) => kernel.usage(id))))].reduce<Usage>(addUsage, {}),
  );
  if (index === undefined)
    return round === card.round ? { status: card.status, error: card.error, usage } : { status: "completed", usage };
  return {
    status: stateOfLetter(expandStates(card.items?.states ?? "")[index]),
    error: failure?.error,
    usage,
  };
}

/**
 * Returns the name of the worktree that the unit last worked in. An `if` step has a new one each time the run stops.
 */
function worktreeOf({ plan }: LiveRun, lane: Lane | undefined): string | undefined {
  const unit = latestWork(lane)?.unit;
  const step = plan?.steps.find(({ id }) => id === unit?.step);
  return unit && step && "unit" in step && step.unit.worktree ? formatName({ ...unit, try: undefined }) : undefined;
}

/**
 * With `ofTry`, returns what that try changed. Otherwise it returns the work in the unit's worktree, or else the diff
 * that a person was last shown, or else what the unit changed in the folder.
 */
export async function unitDiff(
  session: Session,
  run: LiveRun,
  history: History,
  unit: string,
  ofTry?: string,
): Promise<string> {
  const { lane } = locate(history, run.id, unit);
  const worktree = worktreeOf(run, lane);
  if (ofTry !== undefined) {
    const span = lane?.attempts.findLast(({ name }) => name === ofTry)?.span;
    return (span !== undefined && (await diffOfSpan(session, run.id, span))) || "";
  }
  if (worktree) return (await diff(session, run.id, worktree))[0]?.diff ?? "";
  const note = notesOf(lane, "question").at(-1);
  const changes = note && (await changesOf(session, { run: run.id, note }));
  if (changes?.diffError) throw new PawlError("DIFF_FAILED", changes.diffError);
  if (changes || !run.plan) return changes?.diff ?? "";
  const [own] = (await diff(session, run.id, unit).catch(except("NO_CHECKPOINTS"))) ?? [];
  return own?.diff ?? "";
}
