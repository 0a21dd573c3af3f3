// Work on a workspace between kernel steps, and the wait for a folder's turn.
import { setTimeout as sleep } from "node:timers/promises";
import type { UnitControl } from "../../process/unit.ts";
import type { Workspace } from "../../workspace/types.ts";
import { machineFault } from "../errors.ts";
import type { Job } from "../job.ts";
import type { Scope } from "../scope.ts";

const POLL_MS = 100;
const SHORTEST_PARK_MS = 250;
const LONGEST_PARK_MS = 30_000;

/** The run can neither park nor end meanwhile. A fault blocks it, and says nothing about the work. */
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
    // The other run may need this very worker before it can end.
    if (tree.isQueued) await steps.sleep(`turn ${Date.now()}`, parkMs);
    else await withFiles(scope, ({ signal }) => sleep(POLL_MS, undefined, { signal }));
  }
}

/** The run gives its turn up whenever it only waits, and when this process has finished with it. */
export function releaseWhenIdle(scope: Scope): void {
  const { lifecycle } = scope.run;
  const { workspace, open } = scope.tree;
  let signal: AbortSignal | undefined;
  // A checkpoint that fails here is taken when the run goes on.
  const release = (isWorking: boolean): Promise<void> => workspace.release({ isWorking }).catch(() => {});
  lifecycle.busyWith(async (given) => (signal = given));
  lifecycle.onIdle = () => {
    if (open.work === 0 && workspace.isClaimed) lifecycle.busyWith(() => release(false));
  };
  // Units are left running when the database is away, to be adopted.
  lifecycle.onEnd = () => release(open.handedOut > 0 || signal?.reason?.code === "STORE_FAILED");
}

/** Waits for work that the driver or a queue is doing, and for which the run keeps its turn without a process. */
export function whileHandedOut<Result>({ tree }: Scope, waiting: Promise<Result>): Promise<Result> {
  tree.open.handedOut++;
  return waiting.finally(() => tree.open.handedOut--);
}
