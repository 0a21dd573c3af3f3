import { isStopped, type KernelReader, type Run } from "../../kernel/index.ts";

/** Returns the run's queue, if the run needs a worker now or later and no live process will take it. */
export async function unservedQueue(kernel: KernelReader, run: Run): Promise<string | undefined> {
  if (run.queue === null || isStopped(run.status) || kernel.isHeld(run)) return undefined;
  return (await kernel.isServed(run.queue)) || (await kernel.hasSingleRunWorker(run.id)) ? undefined : run.queue;
}
