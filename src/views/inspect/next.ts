import { shellWord } from "../../base/shell.ts";
import type { Failure } from "../../kernel/index.ts";
import type { RunView, StepView } from "../types.ts";
import { briefsIn, questionsIn } from "./asks.ts";
import { spentBudget } from "./summary.ts";

/** A signal's timeout that is at most this far away is waited out, even when the run is unattended. */
export const NEAR_MS = 10_000;

function signalAwaited(steps: StepView[]): string | undefined {
  for (const { waitingFor, children = [] } of steps) {
    const late = waitingFor?.until !== undefined && Date.parse(waitingFor.until) < Date.now();
    const name = (late ? undefined : waitingFor?.signal) ?? signalAwaited(children.flatMap((child) => child.steps));
    if (name !== undefined) return name;
  }
  return undefined;
}

/** Returns the command that continues a run, or null if there is none. */
export function nextCommand(run: Omit<RunView, "next">, held: boolean, failure: Failure | undefined): string | null {
  if (run.status !== "interrupted" && briefsIn(run).length > 0) return `pawl brief ${run.id}`;
  const [question] = run.status === "waiting" ? questionsIn(run) : [];
  if (question) return question.answer ?? question.approve ?? null;
  const signal = run.status === "waiting" ? signalAwaited(run.steps) : undefined;
  if (signal !== undefined) return `pawl signal ${run.id} ${shellWord(signal)}`;
  if (run.unserved !== undefined) return `pawl worker --queue ${shellWord(run.unserved)}`;
  if (run.queue !== undefined && ["pending", "running", "waiting", "interrupted"].includes(run.status)) return null;
  if (failure?.code === "TICK_FAILED") return null;
  if (run.status === "completed" || (held && run.status !== "canceled")) return null;
  const spent = spentBudget(failure);
  if (spent?.kind === "costUsd") return `pawl resume ${run.id} --max-cost-usd ${Math.ceil(spent.used * 200) / 100}`;
  if (spent) return `pawl resume ${run.id} --max-${spent.kind} ${Math.max(1, spent.used * 2)}`;
  return `pawl ${failure?.hint?.includes("pawl rerun") ? "rerun" : "resume"} ${run.id}`;
}
