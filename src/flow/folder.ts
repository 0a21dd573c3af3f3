// Steps that look at the folder in which a lane works.
import type { Json } from "../base/json.ts";
import type { Attempt } from "../kernel/index.ts";
import { chore } from "./chore.ts";
import { machineFault, unitError } from "./errors.ts";
import type { Job, Lane } from "./job.ts";
import { enter } from "./request.ts";

async function folderFor(job: Job, lane: Lane, { attempt, signal }: Attempt): Promise<string> {
  const entered = await enter(job, lane, attempt, { signal, emit() {} }).catch(machineFault);
  if (!entered.ok) throw unitError(entered);
  return entered.value;
}

/** For work that is done in a lane's worktree by another: a child run, or the agent that drives Pawl. */
export async function openWorktree(job: Job, lane: Lane): Promise<string | undefined> {
  return lane.worktree && ((await chore(job, lane, "enter", (attempt) => folderFor(job, lane, attempt))) as string);
}

/** Null outside git. */
export function snapshot(job: Job, lane: Lane, part: string, kept?: () => Promise<Json>): Promise<string | null> {
  const { run, input, tree } = job.scope;
  const take = async (attempt: Attempt): Promise<Json> =>
    tree.services
      .units(input.path, run)
      .snapshot(run.id, await folderFor(job, lane, attempt), tree.secrets)
      .catch(machineFault);
  return chore(job, lane, part, kept ?? take) as Promise<string | null>;
}
