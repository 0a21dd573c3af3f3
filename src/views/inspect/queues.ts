// How a run looks when workers do its work.
import { isStopped, type Kernel, type Run } from "../../kernel/index.ts";

/** The run's queue, if the run needs a worker now or later and that queue has none. */
export async function unservedQueue(kernel: Kernel, run: Run): Promise<string | undefined> {
  if (run.queue === null || isStopped(run.status) || kernel.isHeld(run)) return undefined;
  return (await kernel.isServed(run.queue)) ? undefined : run.queue;
}
