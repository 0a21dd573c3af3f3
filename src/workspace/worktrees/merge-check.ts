import type { Command } from "../../plan/plan.ts";
import type { UnitControl, UnitRequest } from "../../process/unit.ts";
import { Checkout } from "./checkout.ts";

function scratchOf({ tools, record }: Checkout): Checkout {
  const { runId, rootId, name, path, origin, setup, copy, checks } = record;
  return new Checkout(tools, { runId, rootId, name: `${name}/land~${checks?.count}`, path, origin, setup, copy });
}

/** Ends the last check if it is still going, and removes its worktree, which holds nobody's work. */
export async function dropCheck(checkout: Checkout): Promise<void> {
  const { checks } = checkout.record;
  if (checks?.files === undefined) return;
  // Before the scratch goes, so that a crash between the two cannot lead to adopting a check that has lost its files.
  checkout.save({ checks: { ...checks, files: "" } });
  await scratchOf(checkout).forget();
  checkout.save({ checks: { count: checks.count } });
}

/** Runs the gate's command on a copy of merged files, and gives why it failed. One that outlived its engine is adopted. */
export async function checkMerged(
  checkout: Checkout,
  merged: string,
  request: UnitRequest & { command: Command },
  { signal, emit }: UnitControl,
): Promise<string | undefined> {
  const { files } = checkout.tools.store.read(merged);
  if (checkout.record.checks?.files !== files) {
    await dropCheck(checkout);
    checkout.save({ checks: { count: (checkout.record.checks?.count ?? 0) + 1, files } });
  }
  const { runId, name, checks } = checkout.record;
  try {
    const scratch = scratchOf(checkout);
    const own = { ...request, runId, name: `${name}/land`, attempt: checks?.count as number, cwd: scratch.cwd };
    const failure = await scratch.open(merged, request, { signal, emit });
    scratch.admit(own);
    const ran = failure ?? (await checkout.tools.check(own, { signal, emit }, await scratch.secretsInFiles()));
    if (!ran.ok) return `${ran.message}\n${ran.tail ?? ""}`;
    return ran.value.passed ? undefined : (ran.value.feedback ?? "");
  } finally {
    await dropCheck(checkout);
  }
}
