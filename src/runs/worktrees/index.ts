// The operations on worktrees. Each is imported when it is first used.
import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { firstIsolated } from "../../plan/isolated.ts";
import type { Plan } from "../../plan/plan.ts";
import type { RunView } from "../../views/types.ts";
import type { Fetched } from "../files/travel.ts";
import type { GcOptions } from "../prune/gc.ts";
import type { Session, StoredInput } from "../session.ts";
import type { Garbage, LandingView, LandOptions, LeftBehind, WorkView } from "./views.ts";

export interface WorktreeOperations {
  /** `unit` is a unit's name, a step's id, or a path of those into a child run. */
  diff(id: string, unit?: string): Promise<WorkView[]>;
  fetch(id: string): Promise<Fetched>;
  land(id: string, unit: string | undefined, options: LandOptions): AsyncIterable<LandingView>;
  /** Whether a unit of the run itself has had a worktree on this machine. */
  hadAny(id: string): boolean;
  /** Returns the folder in which a run on a branch works, if this machine has it. */
  checkoutOf(id: string): Promise<string | undefined>;
  leftBehind(run: RunView): Promise<LeftBehind>;
  findGarbage(options: GcOptions): Promise<Garbage>;
}

export function worktreeOperations(session: Session): WorktreeOperations {
  const hadAny = (id: string): boolean => existsSync(join(session.runsFolder, id, "worktrees"));
  const treeHadAny = ({ id, steps }: RunView): boolean =>
    hadAny(id) || steps.some(({ children }) => children?.some(treeHadAny));
  return {
    hadAny,
    diff: async (id, unit) => (await import("./diff.ts")).diff(session, id, unit),
    fetch: async (id) => (await import("../files/travel.ts")).fetchBranch(session, id),
    async *land(id, unit, options) {
      yield* (await import("./land.ts")).land(session, id, unit, options);
    },
    checkoutOf: async (id) => (await import("./find.ts")).branchCheckoutOf(session, id),
    leftBehind: async (run) =>
      treeHadAny(run) ? (await import("./find.ts")).leftBehind(session, run.id) : { kept: [], unlanded: [] },
    findGarbage: async (options) => (await import("../prune/gc.ts")).findGarbage(session, options),
  };
}

/** Refuses a run whose branch or worktrees cannot be made, before it is stored. It may return a notice for the user. */
export async function checkWorkspace(
  session: Session,
  plan: Plan,
  { folder, workspace }: StoredInput,
): Promise<string | undefined> {
  const step = firstIsolated(plan);
  if (!step && !workspace?.branch) return undefined;
  const workspaces = await (await import("../files/workspaces.ts")).workspacesOf(session);
  if (workspace?.branch) return workspaces.checkBranch(folder, workspace.branch);
  // A task's own folder may not exist until an earlier step creates it.
  const cwd = [resolve(folder, ...(step?.folders ?? [])), folder].find(existsSync) as string;
  await workspaces.requireRepository(cwd, `Step ${step?.id}`, "remove `isolation: worktree`");
  return undefined;
}
