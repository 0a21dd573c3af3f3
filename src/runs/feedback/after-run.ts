import type { Plan, Unit } from "../../plan/plan.ts";
import type { Session } from "../session.ts";

/** The assets that are attached to a unit's prompt, or to any prompt in its child. */
function attachedTo(unit: Unit): string[] {
  return unit.kind === "child" ? attachedIn(unit.plan) : unit.kind === "prompt" ? (unit.skills ?? []) : [];
}

function attachedIn({ steps }: Plan): string[] {
  return steps.flatMap((step) => ("unit" in step ? attachedTo(step.unit) : []));
}

/**
 * Turns a stopped run's gate verdicts into votes on the assets that it used. Errors are ignored, as votes only affect
 * ranking.
 */
export async function recordGateVotes(session: Session, root: string): Promise<void> {
  try {
    if (attachedIn(await session.planOf(root)).length === 0) return;
    await (await import("./gates.ts")).voteOnGates(session, root, attachedTo);
  } catch (error) {
    if (session.env.PAWL_DEBUG) console.error(error);
  }
}
