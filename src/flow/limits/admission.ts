// Decides whether the tree's slots and budgets let an attempt start now.

import type { AdmissionRequest } from "../../kernel/index.ts";
import type { Assignment, Units } from "../../process/unit.ts";
import type { Job, Lane } from "../job.ts";
import type { Role } from "../names.ts";
import { amountsFor, type Reservation } from "./budget.ts";
import { releaseJudgeReservation, reserveForJudge } from "./judges.ts";
import { Meter } from "./meter.ts";

/** An attempt that has been admitted. */
export interface Admitted {
  assignment: Assignment | undefined;
  meter: Meter;
  /** The key under which the attempt's cost is added to the estimates. */
  kind: string | undefined;
  /** Whether the attempt counts against `max_units`. An interrupted attempt does not. */
  isCounted: boolean;
  hasResult?: true;
}

interface AttemptInfo {
  name: string;
  lane: Lane;
  role: Role | undefined;
  units: Units;
  assignment: Assignment | undefined;
}

/** The key of a cost estimate. Work with the same role, step and engine is expected to cost about the same. */
export function kindOf({ scope, step }: Job, ...parts: (string | undefined)[]): string {
  return [...scope.input.path, step.id, ...parts].join("/");
}

export async function admitAttempt(
  job: Job,
  { name, lane, role, units: machine, assignment }: AttemptInfo,
  { attempt }: AdmissionRequest,
): Promise<{ admitted: Admitted; release(): void } | { askAgain: Promise<void> }> {
  const { tree, ledger, run } = job.scope;
  const units = job.unitsFor({ role });
  const meter = new Meter(ledger, assignment?.engine.kind === "llm");
  // A dry run spends nothing, so it would never learn a cost.
  const spends = assignment !== undefined && !tree.services.dryRun;
  const kind = spends ? kindOf(job, role, assignment.choice.name) : undefined;
  const reservation: Reservation = { kind, units, isJudge: role === "judge", spent: () => meter.usage };
  const leaveSlot = await tree.slots.take();
  const checking = role === undefined ? lane.checking?.() : undefined;
  if (checking) {
    leaveSlot();
    return { askAgain: checking };
  }
  try {
    // A command in an `if` step skips the budget, so that it can report that the budget is spent.
    if (ledger.isLimited && (assignment !== undefined || (units > 0 && !job.isHandler))) {
      // Work that an earlier process started is already paid for, so it is adopted however little budget is left.
      const isPaid = spends && machine.isAdoptable?.({ runId: run.id, name, attempt });
      const amounts = amountsFor(units).filter((amount) => !isPaid || amount === "units");
      ledger.check(amounts);
      const askAgain = ledger.whenRoom(reservation, amounts);
      if (askAgain) {
        leaveSlot();
        return { askAgain };
      }
    }
  } catch (error) {
    leaveSlot();
    throw error;
  }
  const admitted: Admitted = { assignment, meter, kind, isCounted: false };
  const unreserve = ledger.reserve(reservation);
  ledger.add({ units });
  if (role === "judge") releaseJudgeReservation(job, lane.item?.index);
  if (role === undefined && spends) reserveForJudge(job, lane, (engine) => kindOf(job, "judge", engine));
  return {
    admitted,
    release() {
      if (!admitted.isCounted) ledger.add({ units: -units });
      if (role === undefined && !admitted.hasResult) releaseJudgeReservation(job, lane.item?.index);
      unreserve();
      leaveSlot();
    },
  };
}
