import { fingerprint } from "../../base/json.ts";
import { formatName, type Role } from "../../flow/names.ts";
import { castVotes } from "../../library/improve/votes.ts";
import { rootsOf } from "../../library/operations/roots.ts";
import type { Unit } from "../../plan/plan.ts";
import { replay } from "../../views/model/reader.ts";
import type { Attempt } from "../../views/model/state.ts";
import type { Session } from "../session.ts";

/** A gate judges the work rather than the asset, so a whole run's vote weighs half as much as a person's. */
const WEIGHT = 0.5;
const MAX_REASONS = 5;
const MAX_REASON_LENGTH = 1000;

interface GateResult {
  step: string;
  /** Set for a rejection. */
  feedback?: string;
}

/** A verdict counts for this run if the run did the work or checked it. */
const JUDGED_ROLES: (Role | undefined)[] = [undefined, "check", "judge", "answer"];

/** The lanes in which this attempt counts as new work: that of its item, and that of its whole step. */
function lanesWorkedIn({ unit, isCopy }: Attempt): string[] {
  if (!JUDGED_ROLES.includes(unit.role) || isCopy) return [];
  const { step, stop, round, index } = unit;
  return [formatName({ step, stop, round, index }), formatName({ step, stop, round })];
}

/**
 * Returns a verdict for each try that a gate judged in this run. A result that was checked again keeps its last
 * verdict.
 */
async function verdictsOf({ kernel }: Session, id: string): Promise<GateResult[]> {
  const lanes = new Map<string, { tries: Map<number, GateResult>; current: number }>();
  const keys = new Map<string, string | undefined>();
  const worked = new Set<string>();
  await replay(kernel, id, {
    began(attempt) {
      for (const lane of lanesWorkedIn(attempt)) worked.add(lane);
    },
    ended: ({ name }, event) => event?.type === "step.completed" && keys.set(name, event.data.hash),
    noted(note) {
      if (note.type !== "accepted" && note.type !== "rejected") return;
      // A reused result was already counted by the run that produced it. Pawl 0.1.0 copied one under the note's own
      // hash.
      if (!worked.has(note.lane)) return;
      if (note.type === "accepted" && note.hash && keys.get(note.lane) === fingerprint(note.hash)) return;
      const lane = lanes.get(note.lane) ?? { tries: new Map(), current: 1 };
      lanes.set(note.lane, lane);
      lane.tries.set(lane.current, { step: note.step, feedback: note.type === "rejected" ? note.feedback : undefined });
      if (note.type === "rejected" && note.again) lane.current++;
    },
  });
  return [...lanes.values()].flatMap(({ tries }) => [...tries.values()]);
}

/** Casts one vote per asset for a tree of runs. It is computed from all their feeds, so a resume replaces the vote. */
export async function voteOnGates(session: Session, root: string, attachedTo: (unit: Unit) => string[]): Promise<void> {
  const tallies = new Map<string, { net: number; all: number; reasons: Set<string> }>();
  for (const { id } of await session.kernel.tree(root)) {
    const verdicts = await verdictsOf(session, id);
    const { steps } = verdicts.length > 0 ? await session.planOf(id) : { steps: [] };
    const used = new Map(
      steps.map((step) => [step.id, new Set("unit" in step && step.gate ? attachedTo(step.unit) : [])]),
    );
    for (const { step, feedback } of verdicts) {
      for (const ref of used.get(step) ?? []) {
        const tally = tallies.get(ref) ?? { net: 0, all: 0, reasons: new Set() };
        tallies.set(ref, tally);
        tally.all++;
        tally.net += feedback === undefined ? 1 : -1;
        if (feedback && tally.reasons.size < MAX_REASONS) tally.reasons.add(feedback.slice(-MAX_REASON_LENGTH));
      }
    }
  }
  if (tallies.size === 0) return;
  const { folder } = await session.input(root);
  const votes = [...tallies].map(([ref, { net, all, reasons }]) => ({
    ref,
    run: root,
    weight: (WEIGHT * net) / all,
    reasons: [...reasons],
  }));
  castVotes(rootsOf({ cwd: folder, env: session.env }), votes);
}
