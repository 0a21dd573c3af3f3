import type { Json } from "../../base/json.ts";
import { decode, type Failure, type Kernel, type Run, type Usage } from "../../kernel/index.ts";
import type { Labels } from "../session.ts";
import type { ErrorView, RunStatus, RunSummary } from "../views.ts";

interface SpentBudget {
  path: string[];
  kind: "units" | "tokens";
  used: number;
}

export function spentBudget(failure: Failure | undefined): SpentBudget | undefined {
  return failure?.details?.budget as SpentBudget | undefined;
}

export function errorView({ code = "FAILED", message, hint, details }: Failure): ErrorView {
  return { code, message, hint, tail: (details?.tail as string | undefined) || undefined };
}

export function timeView(ms: number): string {
  return new Date(ms).toISOString();
}

/** The items above a child run, from those above its parent and its own. */
export function withinItem(above: string[] | undefined, item: string | undefined): string[] | undefined {
  return item === undefined ? above : [...(above ?? []), item];
}

export function statusOf(kernel: Kernel, run: Run): RunStatus {
  return run.status === "running" && !kernel.isHeld(run) ? "interrupted" : run.status;
}

/** `usage` is that of the run's whole tree. */
export async function summarize(
  kernel: Kernel,
  run: Run,
  usage: Usage,
  outputs: boolean,
): Promise<{ summary: RunSummary; failure?: Failure }> {
  const stop = await kernel.outcome(run, { values: outputs });
  const failure = stop?.data?.error;
  const canceled = run.status === "canceled" ? { code: "CANCELED", message: "The run was canceled" } : null;
  const { name, folder } = run.labels as Labels;
  const summary: RunSummary = {
    id: run.id,
    workflow: name,
    status: statusOf(kernel, run),
    output: (decode(stop?.value) as Json | undefined) ?? null,
    error: failure ? errorView(failure) : canceled,
    // No engine's price is known, so only a run that called none has a known cost.
    usage: { units: usage.units ?? 0, tokens: usage.tokens ?? 0, costUsd: usage.calls ? null : 0 },
    folder,
    createdAt: timeView(run.createdAt),
    updatedAt: timeView(run.updatedAt),
  };
  return { summary, failure };
}
