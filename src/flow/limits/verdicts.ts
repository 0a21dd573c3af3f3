// A result is of no use without its judge's verdict. So from the moment that work on it starts, the budgets keep room for the
// judge, and other work does not start on that room. Judges themselves are never held back by it.
import type { Job, Lane } from "../job.ts";
import type { Earmark } from "./budget.ts";

const earmarks = new WeakMap<Job, Map<number | undefined, { earmark: Earmark; release(): void }>>();

/** The engine of the judge that will be asked about this lane's result, if one will. */
function judgeOf({ step }: Job, { item }: Lane): string | undefined {
  if (!("unit" in step) || !step.gate) return undefined;
  // Items that share a folder are shown to a person together, and nobody can be asked about some of them early.
  const isJudged = item ? step.gate.each && (!step.gate.human || step.unit.worktree) : true;
  return isJudged ? step.gate.judge?.engine.name : undefined;
}

/** For work that has been let in. `kindOf` names the work of a judge on an engine. */
export function earmarkVerdict(job: Job, lane: Lane, kindOf: (engine: string) => string): void {
  const { ledger, tree, input, plan } = job.scope;
  const judge = judgeOf(job, lane);
  // A queued item is judged by the run that handed it out, and the driver's verdicts cost nothing that can be foreseen.
  if (judge === undefined || !ledger.isLimited || input.item || plan.engines[judge]?.kind === "driver") return;
  const movedTo = tree.raises.findLast(({ engine }) => engine)?.engine;
  const earmark: Earmark = { kind: kindOf(movedTo?.choice.name ?? judge) };
  const own = earmarks.get(job) ?? new Map();
  releaseVerdict(job, lane.item?.index);
  earmarks.set(job, own.set(lane.item?.index, { earmark, release: ledger.earmark(earmark) }));
}

/** The judge has started, or will not be asked. */
export function releaseVerdict(job: Job, index: number | undefined): void {
  earmarks.get(job)?.get(index)?.release();
  earmarks.get(job)?.delete(index);
}

export function releaseVerdicts(job: Job): void {
  for (const index of earmarks.get(job)?.keys() ?? []) releaseVerdict(job, index);
}

/** For an item whose checks wait for the other items' work. If that work waits for room, `checkNow` is called. */
export function offerEarlyCheck(job: Job, index: number, checkNow: () => void): void {
  const held = earmarks.get(job)?.get(index);
  if (!held) return;
  held.earmark.hurry = checkNow;
  job.scope.ledger.wake();
}
