import type { Raise } from "../../flow/input.ts";
import { engineToMoveTo } from "../../library/workflows/engines.ts";
import { engineNames } from "../../plan/compile/engines.ts";
import type { Plan } from "../../plan/plan.ts";
import type { Assignment } from "../../process/unit.ts";
import { loadConfig } from "../../project/config.ts";
import type { Session } from "../session.ts";

/** The engine that a run was last moved to, by its own `--engine` or by that of a resume. */
async function lastEngineOverride(session: Session, id: string): Promise<Assignment | undefined> {
  const { kernel } = session;
  let moved = (await session.input(id)).engine;
  for await (const events of kernel.events(id)) {
    for (const { seq } of events.filter(({ type }) => type === "run.resumed"))
      moved = ((await kernel.value(id, seq)) as Raise | undefined)?.engine ?? moved;
  }
  return moved;
}

/**
 * Chooses the engine that overrides the plan's in a rerun. An earlier run's override carries over, since its cause
 * usually persists.
 */
export async function engineForRerun(
  session: Session,
  oldId: string,
  plan: Plan,
  given: string | undefined,
): Promise<{ movedTo?: Assignment; notices: string[] }> {
  const caller = { cwd: (await session.input(oldId)).folder, env: session.env };
  if (given !== undefined) return { movedTo: engineToMoveTo(given, plan, caller), notices: [] };
  const name = (await lastEngineOverride(session, oldId))?.choice.name;
  if (name === undefined) return { notices: [] };
  const moved = `Run ${oldId} was moved to the engine "${name}"`;
  if (!engineNames(loadConfig(caller)).includes(name))
    return { notices: [`${moved}, which is no longer configured. The workflow's own engines do the rerun's work.`] };
  const notice = `${moved}, which also does the rerun's work. Name another with --engine.`;
  return { movedTo: engineToMoveTo(name, plan, caller), notices: [notice] };
}
