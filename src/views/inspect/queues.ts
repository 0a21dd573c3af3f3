// How a run looks when workers do its work.
import { isStopped, type Kernel, type Run } from "../../kernel/index.ts";
import type { RunView, StepView } from "../types.ts";

/** The run's queue, if the run needs a worker now or later and no live process will take it. */
export async function unservedQueue(kernel: Kernel, run: Run): Promise<string | undefined> {
  if (run.queue === null || isStopped(run.status) || kernel.isHeld(run)) return undefined;
  return (await kernel.isServed(run.queue)) || (await kernel.isAttended(run.id)) ? undefined : run.queue;
}

/** Each item of a map with a `queue` is a run of its own. It is shown as the unit that it stands for. */
export function withQueuedItems(step: StepView, items: RunView[]): StepView {
  if (items.length === 0) return step;
  const parts = items.flatMap(({ steps }) => steps);
  const children = parts.flatMap((part) => part.children ?? []);
  const shown = { ...step, children: children.length > 0 ? children : undefined };
  if (step.status !== "running" && step.status !== "waiting") return shown;
  const queue = items.find(({ unserved }) => unserved)?.unserved;
  const waitingFor = queue ? { queue } : parts.find((part) => part.waitingFor)?.waitingFor;
  const briefs = parts.flatMap((part) => part.briefs ?? []);
  const waits = (waitingFor !== undefined || briefs.length > 0) && !items.some(({ status }) => status === "running");
  return {
    ...shown,
    status: waits ? "waiting" : "running",
    waitingFor: waits ? waitingFor : undefined,
    briefs: briefs.length > 0 ? briefs : undefined,
    active: parts.flatMap((part) => part.active ?? []),
  };
}
