import { childPlan } from "../../flow/input.ts";
import { parseName } from "../../flow/names.ts";
import { isStopped } from "../../kernel/index.ts";
import type { Plan } from "../../plan/plan.ts";
import { changes } from "../changes.ts";
import { unknownStep } from "../inspect/runs.ts";
import type { RunSource } from "../source.ts";
import type { LogEntry } from "../types.ts";
import { RunLog } from "./run-log.ts";

/** Logs are polled, because a process's output goes to a file and adds no event. */
const POLL_MS = 100;

export interface LogOptions {
  /** A step, an item, a round or a try, or a path of those such as `deploy[2]/upload`. */
  step?: string;
  follow: boolean;
  signal?: AbortSignal;
}

function checkPath(id: string, plan: Plan, path: string[]): void {
  let within: Plan | undefined = plan;
  for (const name of path) {
    const each = parseName(name)?.step ?? name;
    const ids: string[] = within?.steps.map((known) => known.id) ?? [];
    if (!within || !ids.includes(each)) throw unknownStep(id, path.join("/"), ids);
    within = childPlan(within, each);
  }
}

export async function* logs(
  source: RunSource,
  id: string,
  { step, follow, signal }: LogOptions,
): AsyncGenerator<LogEntry> {
  const { kernel } = source;
  const plan = await source.planIfAny(id);
  // The name of a step in code may itself hold a slash.
  const wanted = step === undefined ? [] : plan ? step.split("/") : [step];
  if (plan) checkPath(id, plan, wanted);
  const log = new RunLog(source, id, plan, { path: [] }, wanted);
  for await (const _ of changes(kernel, [id], { signal, everyMs: POLL_MS })) {
    const run = await kernel.get(id);
    yield* log.read();
    const goesOn = kernel.isHeld(run) || (run.queue !== null && !isStopped(run.status));
    if (!follow || !goesOn) return;
  }
}
