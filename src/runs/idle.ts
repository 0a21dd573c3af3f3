import { join } from "node:path";
import { PawlError } from "../base/errors.ts";
import type { Run } from "../kernel/index.ts";
import { view } from "../views/inspect/runs.ts";
import { unitsEndedAt } from "../workspace/turns.ts";
import type { Session } from "./session.ts";

/**
 * Throws if a run is still working in its folder, where a rerun would start the same units a second time. With
 * `mayWait`, a run that is held but only waiting counts as idle.
 */
export async function checkIdle(session: Session, run: Run, { mayWait = false } = {}): Promise<void> {
  const { kernel, runsFolder } = session;
  if (run.status === "completed") return;
  const stop = `stop it with \`pawl cancel ${run.id}\``;
  const runs = await kernel.tree(run.id);
  if (runs.some((each) => kernel.isHeld(each))) {
    if (mayWait && (await view(session, run.id, false)).status === "waiting") return;
    throw new PawlError("RUN_HELD", `Run ${run.id} is still going`, { hint: `Let it stop, or ${stop}.` });
  }
  if (run.status !== "running") return;
  // The run's process is gone, but its units can outlive a kill.
  if ((await unitsEndedAt(runs.map(({ id }) => join(runsFolder, id)))) !== Number.POSITIVE_INFINITY) return;
  throw new PawlError("RUN_HELD", `Run ${run.id} was interrupted, and one of its units is still going`, {
    hint: `Keep its work with \`pawl resume ${run.id}\`, or ${stop}.`,
  });
}
