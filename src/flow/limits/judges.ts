// A result is useless without its judge's verdict. So as soon as work starts, budget is reserved for its judge, and
// only judges may start on that part of the budget.
import type { Job, Lane } from "../job.ts";
import { engineOverrideOf } from "../scope.ts";
import type { JudgeReservation } from "./budget.ts";

const judgeReservations = new WeakMap<
  Job,
  Map<number | undefined, { reservation: JudgeReservation; release(): void }>
>();

/** The engine of the judge that will be asked about this lane's result, if one will. */
function judgeOf({ step }: Job, { item }: Lane): string | undefined {
  if (!("unit" in step) || !step.gate) return undefined;
  // Items that share a folder are shown to a person together, so they cannot be judged early.
  const isJudged = item ? step.gate.each && (!step.gate.human || step.unit.worktree) : true;
  return isJudged ? step.gate.judge?.engine.name : undefined;
}

/**
 * Reserves budget for the judge of work that has been admitted. `kindOf` gives the estimate key of a judge on an
 * engine.
 */
export function reserveForJudge(job: Job, lane: Lane, kindOf: (engine: string) => string): void {
  const { ledger, tree, input, plan } = job.scope;
  const judge = judgeOf(job, lane);
  // A queued item is judged by its parent run, and the cost of the driver's verdict cannot be estimated.
  if (judge === undefined || !ledger.isLimited || input.item || plan.engines[judge]?.kind === "driver") return;
  const movedTo = engineOverrideOf(tree);
  const reservation: JudgeReservation = { kind: kindOf(movedTo?.choice.name ?? judge) };
  const own = judgeReservations.get(job) ?? new Map();
  releaseJudgeReservation(job, lane.item?.index);
  judgeReservations.set(job, own.set(lane.item?.index, { reservation, release: ledger.reserveForJudge(reservation) }));
}

/** Releases a reservation once the judge has started or will not be asked. */
export function releaseJudgeReservation(job: Job, index: number | undefined): void {
  judgeReservations.get(job)?.get(index)?.release();
  judgeReservations.get(job)?.delete(index);
}

export function releaseJudgeReservations(job: Job): void {
  for (const index of judgeReservations.get(job)?.keys() ?? []) releaseJudgeReservation(job, index);
}

/**
 * Registers `checkNow` for an item whose checks wait for the other items. It is called if those items wait for budget.
 */
export function offerEarlyCheck(job: Job, index: number, checkNow: () => void): void {
  const held = judgeReservations.get(job)?.get(index);
  if (!held) return;
  held.reservation.startEarly = checkNow;
  job.scope.ledger.wake();
}
