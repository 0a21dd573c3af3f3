import { isStopped, type Kernel, type Run } from "../../kernel/index.ts";
import { changes } from "../../views/changes.ts";
import { briefsIn, stepsInProgress } from "../../views/inspect/asks.ts";
import { Watch } from "../../views/inspect/watch.ts";
import type { RunView } from "../../views/types.ts";

const POLL_MS = 20;
/** How long units that are ready are held back while the run is at work, and may make more of them ready. */
const GRACE_MS = 3000;

export interface AdvanceOptions {
  /** Starts a process that drives this root run, and resolves once it has taken it. */
  detach(root: string): Promise<void>;
  signal?: AbortSignal;
}

/** Whether the run could go on now, and no process holds it. */
function isDue(kernel: Kernel, run: Run): boolean {
  if (isStopped(run.status) || kernel.isHeld(run)) return false;
  return run.status !== "waiting" || (run.dueAt !== null && run.dueAt <= kernel.clock.now());
}

function needsCaller(run: RunView): boolean {
  if (briefsIn(run).length > 0 || run.unserved !== undefined) return true;
  return run.status === "waiting" && stepsInProgress(run).some((step) => step.questions ?? step.waitingFor?.signal);
}

/**
 * Resolves when the run has stopped or needs its caller again. Another process drives it meanwhile, so that a long command
 * holds back no unit that is ready beside it, and a caller that gives up waiting interrupts nothing.
 */
export async function advance(kernel: Kernel, id: string, { detach, signal }: AdvanceOptions): Promise<void> {
  const { id: rootId } = await kernel.root(id);
  const watch = new Watch(kernel, rootId);
  let graceEndsAt = performance.now() + GRACE_MS;
  for await (const _ of changes(kernel, [rootId], { signal, everyMs: POLL_MS })) {
    const root = await kernel.get(rootId);
    if (isStopped(root.status)) return;
    if (isDue(kernel, root) && root.queue === null) {
      await detach(rootId).catch(async (error) => {
        // Of two that start at once, one finds the run taken.
        if ((await kernel.get(rootId)).epoch === root.epoch) throw error;
      });
      graceEndsAt = performance.now() + GRACE_MS;
      continue;
    }
    const isAtRest = !kernel.isHeld(root) && !isDue(kernel, root);
    if ((isAtRest || performance.now() > graceEndsAt) && needsCaller((await watch.refresh()).run)) return;
  }
}
