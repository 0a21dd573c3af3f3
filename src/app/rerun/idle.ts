import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { PawlError } from "../../base/errors.ts";
import { isAlive } from "../../base/process.ts";
import type { Run } from "../../kernel/index.ts";
import { SPOOL_SUFFIX } from "../../units/files.ts";
import { readStart } from "../../units/stop.ts";
import type { Session } from "../session.ts";

/** Refuses while a run still works in its folder, where a rerun would start the same units beside it. */
export async function checkIdle(session: Session, run: Run): Promise<void> {
  const stop = `stop it with \`pawl cancel ${run.id}\``;
  if (session.kernel.isHeld(run)) {
    throw new PawlError("RUN_HELD", `Run ${run.id} is still going`, { hint: `Let it stop, or ${stop}.` });
  }
  if (run.status !== "running") return;
  // Its engine is gone, and units outlive a killed one.
  for (const { id } of await session.kernel.tree(run.id)) {
    if (!(await hasLiveUnit(join(session.runsFolder, id)))) continue;
    throw new PawlError("RUN_HELD", `Run ${run.id} was interrupted, and one of its units is still going`, {
      hint: `Keep its work with \`pawl resume ${run.id}\`, or ${stop}.`,
    });
  }
}

async function hasLiveUnit(folder: string): Promise<boolean> {
  const spools = existsSync(folder) ? readdirSync(folder).filter((name) => name.endsWith(SPOOL_SUFFIX)) : [];
  const starts = await Promise.all(spools.map((name) => readStart(join(folder, name))));
  return starts.some(({ process }) => process !== undefined && isAlive(process));
}
