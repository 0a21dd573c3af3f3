// A result is useless without its judge's verdict. So as soon as work starts, budget is reserved for its judge, and
// only judges may start on that part of the budget.
import type { Job, Lane } from "../job.ts";
import { engineOverrideOf } from "../scope.ts";
import type { Earmark } from "./budget.ts";

const earmarks = new WeakMap<Job, Map<number | undefined, { earmark: Earmark; release(): void }>>();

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
export function earmarkVerdict(job: Job, lane: Lane, kindOf: (engine: string) => string): void {
  const { ledger, tree, input, plan } = job.scope;
  const judge = judgeOf(job, lane);
  // A queued item is judged by its parent run, and the cost of the driver's verdict cannot be estimated.
  if (judge === undefined || !ledger.isLimited || input.item || plan.engines[judge]?.kind === "driver") return;
  const movedTo = engineOverrideOf(tree);
  const earmark: Earmark = { kind: kindOf(movedTo?.choice.name ?? judge) };
  const own = earmarks.get(job) ?? new Map();
  releaseVerdict(job, lane.item?.index);
  earmarks.set(job, own.set(lane.item?.index, { earmark, release: ledger.reserveForJudge(earmark) }));
}

/** Releases a reservation once the judge has started or will not be asked. */
export function releaseVerdict(job: Job, index: number | undefined): void {
  earmarks.get(job)?.get(index)?.release();
  earmarks.get(job)?.delete(index);
}

export function releaseVerdicts(job: Job): void {
  for (const index of earmarks.get(job)?.keys() ?? []) releaseVerdict(job, index);
}

/**
 * Registers `checkNow` for an item whose checks wait for the other items. It is called if those items wait for budget.
 */
export function offerEarlyCheck(job: Job, index: number, checkNow: () => void): void {
  const held = earmarks.get(job)?.get(index);
  if (!held) return;
  held.earmark.hurry = checkNow;
  job.scope.ledger.wake();
}
