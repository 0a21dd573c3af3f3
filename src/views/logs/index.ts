import { setTimeout as sleep } from "node:timers/promises";
import { childPlan } from "../../flow/input.ts";
import { isStopped } from "../../kernel/index.ts";
import type { Plan } from "../../plan/plan.ts";
import type { Session } from "../../runs/session.ts";
import { unknownStep } from "../inspect/runs.ts";
import type { LogEntry } from "../types.ts";
import { planIfAny, RunLog } from "./run-log.ts";

const POLL_MS = 100;

export interface LogOptions {
  /** A step's id, or a path such as `deploy/upload`. */
  step?: string;
  follow: boolean;
  signal?: AbortSignal;
}

function checkPath(id: string, plan: Plan, path: string[]): void {
  let within: Plan | undefined = plan;
  for (const each of path) {
    const ids: string[] = within?.steps.map((known) => known.id) ?? [];
    if (!within || !ids.includes(each)) throw unknownStep(id, path.join("/"), ids);
    within = childPlan(within, each);
  }
}

export async function* logs(
  session: Session,
  id: string,
  { step, follow, signal }: LogOptions,
): AsyncGenerator<LogEntry> {
  const { kernel } = session;
  const plan = await planIfAny(session, id);
  // The name of a step in code may itself hold a slash.
  const wanted = step === undefined ? [] : plan ? step.split("/") : [step];
  if (plan) checkPath(id, plan, wanted);
  const log = new RunLog(session, id, plan, { path: [] }, wanted);
  for (;;) {
    const run = await kernel.get(id);
    yield* log.read();
    const goesOn = kernel.isHeld(run) || (run.queue !== null && !isStopped(run.status));
    if (!follow || signal?.aborted || !goesOn) return;
    await sleep(POLL_MS);
  }
}
