import { except, PawlError } from "../../base/errors.ts";
import type { Json } from "../../base/json.ts";
import { formatName, isOwnWork, parseName, type Role, type UnitId } from "../../flow/names.ts";
import type { Answer } from "../../flow/notes.ts";
import { addUsage } from "../../kernel/index.ts";
import type { Verdict } from "../../process/unit.ts";
import { changesOf } from "../../runs/people/questions.ts";
import type { Session } from "../../runs/session.ts";
import { diff } from "../../runs/worktrees/diff.ts";
import { errorView } from "../inspect/summary.ts";
import type { StepStatus } from "../types.ts";
import { askedOf } from "./asked.ts";
import type { Board } from "./board.ts";
import { spendOf } from "./cards.ts";
import type { Cells } from "./cells.ts";
import { excerpt } from "./excerpt.ts";
import { isChore, isWork, type Lane, laneName, latestWork, type Span } from "./history.ts";
import type { AttemptView, Excerpt, StepCard, UnitDetail, VerdictView } from "./views.ts";

const CHECKERS: Partial<Record<Role, VerdictView["by"]>> = {
  confirm: "person",
  check: "command",
  judge: "judge",
  answer: "person",
  until: "until",
};

/** `unit` is a step's id, or the name of one of its items or rounds. It need not have begun. */
export function locate({ id, plan, history, cards }: Board, unit: string): { step: string; lane: Lane | undefined } {
  const lane = history.lanes.get(unit);
  const step = lane?.at.step ?? (plan ? parseName(unit)?.step : unit.replace(/\[\d+\]$/, ""));
  if (step !== undefined && cards.some((card) => card.id === step)) return { step, lane };
  throw new PawlError("UNIT_NOT_FOUND", `Run ${id} has no step or unit "${unit}"`);
}

export async function unitDetail(session: Session, board: Board, unit: string): Promise<UnitDetail> {
  const { step: id, lane } = locate(board, unit);
  const { history, watch, plan, end } = board;
  const step = plan?.steps.find((each) => each.id === id);
  const work = step && "unit" in step ? step : undefined;
  const spans = lane?.spans ?? [];
  const own = spans.findLast(({ at, status, seq }) => isOwnWork(at) && status === "completed" && seq);
  const seq = watch.steps.get(unit)?.outputSeq ?? own?.seq;
  const result = seq === undefined ? undefined : ((await session.kernel.value(board.id, seq)) as Json | undefined);
  const rounds = unit === id && work?.kind === "unit" && work.repeat ? (history.spans.get(id) ?? []) : [];
  const child = spans.findLast((span) => span.child)?.child;
  const isQueued = child !== undefined && work?.kind === "map" && work.queue !== undefined;
  return {
    unit,
    step: id,
    item: lane?.item,
    ...standingOf(board, id, unit, lane),
    ...(work ? await askedOf(session, board, work, lane) : { criteria: [] }),
    attempts: spans.filter((span) => !isChore(span)).map((span) => attemptOf(span, end)),
    verdicts: lane ? await verdictsOf(session, board.id, lane) : [],
    result: result === undefined ? undefined : excerpt(result),
    child: isQueued ? await childOf(session, child) : child,
    rounds: [...new Set(rounds.map(({ at }) => laneName(at)))].map((name) => ({
      unit: name,
      hasWork: latestWork(history.lanes.get(name)) !== undefined,
    })),
    // The items of a map in one folder share their step's checkpoint.
    hasDiff:
      Boolean(worktreeOf(board, lane) ?? lane?.question?.shown) ||
      (history.hasCheckpoints && lane?.at.index === undefined),
  };
}

/** The run of a queued item stands for its unit, so only a child that it starts is the unit's child. */
async function childOf({ kernel }: Session, item: string): Promise<string | undefined> {
  return (await kernel.tree(item)).find(({ parent }) => parent === item)?.id;
}

type Standing = Pick<UnitDetail, "status" | "error" | "usage">;

function standingOf({ cards, cells }: Board, step: string, unit: string, lane: Lane | undefined): Standing {
  const card = cards.find(({ id }) => id === step) as StepCard;
  if (unit === step) return { status: card.status, error: card.error, usage: card.usage };
  if (!lane) return { status: "pending", usage: spendOf() };
  const own = statusOf(lane.at, card, cells);
  // What was in flight when its step stopped has stopped with it.
  const status = isInFlight(own) && !isInFlight(card.status) ? "interrupted" : own;
  const failure = lane.failure ?? lane.spans.findLast(({ error }) => error)?.error;
  const usage = spendOf(lane.spans.map((span) => span.usage ?? {}).reduce(addUsage, {}));
  return { status, usage, error: status === "failed" && failure ? errorView(failure) : undefined };
}

/** An item stands as its cell does, and the latest round as its step does. */
function statusOf({ step, index, round }: UnitId, card: StepCard, cells: Cells): StepStatus {
  if (index !== undefined) return cells.grids.get(step)?.states[index] ?? "pending";
  return round === card.round ? card.status : "completed";
}

function isInFlight(status: StepStatus): boolean {
  return status === "running" || status === "waiting";
}

function attemptOf(span: Span, stoppedAt: number | undefined): AttemptView {
  const { name, kind, attempt, start, end = stoppedAt, status, usage, error } = span;
  const going = isWork(span) ? "running" : "waiting";
  return {
    ...{ name, kind, attempt, start, end },
    status: status ?? (end === undefined ? going : "interrupted"),
    usage: spendOf(usage),
    error: error && errorView(error),
  };
}

async function verdictsOf({ kernel }: Session, id: string, { spans, rejections = [] }: Lane): Promise<VerdictView[]> {
  const verdicts: VerdictView[] = [];
  for (const { at, status, seq, end } of spans) {
    const by = at.role && !at.driver ? CHECKERS[at.role] : undefined;
    if (!by || status !== "completed" || seq === undefined) continue;
    const given = (await kernel.value(id, seq)) as Partial<Verdict & Answer> | null;
    const passed = (given?.passed ?? given?.approved) === true;
    verdicts.push({ try: at.try ?? 1, by, passed, feedback: given?.feedback ?? given?.reason, at: end as number });
  }
  // A schema is checked by no step, so only its rejections are on record.
  for (const { try: number, feedback, at } of rejections) {
    if (!verdicts.some((each) => each.try === number && !each.passed))
      verdicts.push({ try: number, by: "schema", passed: false, feedback, at });
  }
  return verdicts.sort((a, b) => a.try - b.try || a.at - b.at);
}

/** The name of the one that it last worked in. An `if` step has another for each stop. */
function worktreeOf({ plan }: Board, lane: Lane | undefined): string | undefined {
  const at = latestWork(lane)?.at;
  const step = plan?.steps.find(({ id }) => id === at?.step);
  return at && step && "unit" in step && step.unit.worktree ? formatName({ ...at, try: undefined }) : undefined;
}

/** The work in its worktree, or else what a person was last shown, or else what it changed in the folder. */
export async function unitDiff(session: Session, board: Board, unit: string): Promise<Excerpt> {
  const { lane } = locate(board, unit);
  const worktree = worktreeOf(board, lane);
  if (worktree) return excerpt((await diff(session, board.id, worktree))[0]?.diff ?? "");
  const changes = lane?.question && (await changesOf(session, { run: board.id, note: lane.question }));
  if (changes?.diffError) throw new PawlError("DIFF_FAILED", changes.diffError);
  if (changes || !board.plan) return excerpt(changes?.diff ?? "");
  const [own] = (await diff(session, board.id, unit).catch(except("NO_CHECKPOINTS"))) ?? [];
  return excerpt(own?.diff ?? "");
}
