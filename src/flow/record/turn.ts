// Helpers for using a workspace between kernel steps, and for waiting for a turn in a folder.
import { setTimeout as sleep } from "node:timers/promises";
import type { UnitControl } from "../../process/unit.ts";
import type { Workspace } from "../../workspace/types.ts";
import { machineFault } from "../errors.ts";
import type { Job } from "../job.ts";
import type { Scope } from "../scope.ts";

const POLL_MS = 100;
const SHORTEST_PARK_MS = 250;
const LONGEST_PARK_MS = 30_000;

/**
 * Runs file operations, during which the run can neither park nor end. An error blocks the run instead of failing the
 * work.
 */
export function withFiles<Result>({ run }: Scope, work: (control: UnitControl) => Promise<Result>): Promise<Result> {
  return run.lifecycle.busyWith((signal) => work({ signal, emit() {} }).catch(machineFault));
}

/** Waits until the run may work in this workspace. */
export async function claim(job: Pick<Job, "scope" | "notice">, workspace: Workspace): Promise<void> {
  const { scope } = job;
  const { run, steps, tree } = scope;
  for (;;) {
    const holder = await withFiles(scope, (control) => workspace.claim(control));
    if (holder === undefined) return;
    job.notice(
      `Waiting for run ${holder}, which is working in this folder. To work beside it, start a run with --on-branch <name>, or with --share-folder.`,
    );
    const parkMs = Math.min(LONGEST_PARK_MS, Math.max(SHORTEST_PARK_MS, (Date.now() - run.startedAt.getTime()) / 10));
    // A queued run parks, because the other run may need this worker in order to finish.
    if (tree.isQueued) await steps.sleep(`turn ${Date.now()}`, parkMs);
    else await withFiles(scope, ({ signal }) => sleep(POLL_MS, undefined, { signal }));
  }
}

/** Makes the run release its turn whenever it is only waiting, and when this process has finished with it. */
export function releaseWhenIdle(scope: Scope): void {
  const { lifecycle } = scope.run;
  const { workspace, open } = scope.tree;
  let signal: AbortSignal | undefined;
  // If the checkpoint fails here, it is taken when the run continues.
  const release = (isWorking: boolean): Promise<void> => workspace.release({ isWorking }).catch(() => {});
  lifecycle.busyWith(async (given) => (signal = given));
  lifecycle.onIdle = () => {
    if (open.work === 0 && workspace.isClaimed) lifecycle.busyWith(() => release(false));
  };
  // During a database outage, units are left running so that they can be adopted.
  lifecycle.onEnd = () => release(open.delegated > 0 || signal?.reason?.code === "STORE_FAILED");
}

/** Waits for work that the driver or a queue is doing. The run keeps its turn meanwhile, even without a process. */
export function whileDelegated<Result>({ tree }: Scope, waiting: Promise<Result>): Promise<Result> {
  tree.open.delegated++;
  return waiting.finally(() => tree.open.delegated--);
}
