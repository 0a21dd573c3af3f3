import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { except } from "../../base/errors.ts";
import type { Run } from "../../kernel/index.ts";
import { fewOf } from "../../units/disk.ts";
import { dropRefs, removeKept } from "../../units/worktrees/cleanup.ts";
import { worktreesFolder } from "../../units/worktrees/record.ts";
import { readWork } from "../../units/worktrees/work.ts";
import type { Worktree } from "../../units/worktrees/worktree.ts";
import { projectRoot } from "../home.ts";
import { statusOf } from "../inspect/summary.ts";
import { findOldBundles, removeBundles } from "../prune/bundles.ts";
import { findOldRuns, finishRemovals } from "../prune/index.ts";
import type { OldRuns } from "../prune/views.ts";
import { checkIdle } from "../rerun/idle.ts";
import type { Session } from "../session.ts";
import { isKept, keptView } from "./find.ts";
import { isSpent } from "./spent.ts";
import type { Garbage } from "./views.ts";

export interface GcOptions {
  /** Only this run's tree, and even what a resume would use. */
  run?: string;
  /** Of every project, and not only this one. */
  all: boolean;
  /** Runs that ended this long ago go too. Without it none does. */
  olderThanMs?: number;
}

/** Each run that has had a worktree, with the root of its tree. The runs of another database are not ours to judge. */
async function runsWithWorktrees(session: Session, { run, all }: GcOptions): Promise<[id: string, root: Run][]> {
  const { kernel, runsFolder, cwd } = session;
  const everyRun = (): string[] => (existsSync(runsFolder) ? readdirSync(runsFolder).sort() : []);
  const ids = run === undefined ? everyRun() : (await kernel.tree(run)).map(({ id }) => id);
  const found: [string, Run][] = [];
  for (const id of ids.filter((each) => existsSync(worktreesFolder(join(runsFolder, each))))) {
    const [known] = await kernel.find(id, 1);
    const root = known && (await kernel.root(id).catch(except("STORE_DAMAGED")));
    if (root && (all || run !== undefined || root.scope === projectRoot(cwd))) found.push([id, root]);
  }
  return found;
}

/** Naming a run gives up what a resume of it would use. */
function whyNeeded({ kernel }: Session, root: Run, { record }: Worktree, isNamed: boolean): string | undefined {
  // The driver, or a person, may be at work in it though no process holds the run.
  const isNeeded = isNamed ? root.status === "waiting" && record.inUse : root.status !== "completed";
  return isNeeded ? `its run is ${statusOf(kernel, root)}, and may still use it` : undefined;
}

/** No commit can keep work in a repository inside, and edits made after a gate has passed must not join accepted work. */
async function whyIrreplaceable(worktree: Worktree): Promise<string | undefined> {
  const { record, isIntact } = worktree;
  const now = record.state === "ready" && isIntact ? await readWork(worktree) : undefined;
  const nested = record.outcome === "skipped" ? [] : ((now ?? record).nested ?? []);
  const advice = "delete its folder to give that up";
  if (nested.length > 0) return `only it holds the work in ${worktree.sealing.hide(fewOf(nested))}; ${advice}`;
  return record.accepted && now?.isChanged ? `it was edited after its unit ended; ${advice}` : undefined;
}

async function oldRuns(session: Session, { run, all, olderThanMs }: GcOptions, going: Set<string>): Promise<OldRuns> {
  await finishRemovals(session);
  if (olderThanMs === undefined) return { runs: [], remove: async () => [] };
  const project = projectRoot(session.cwd);
  const where = ({ id, scope }: Run): boolean => (run === undefined ? all || scope === project : id === run);
  return findOldRuns(session, { olderThanMs, where, going, isNamed: run !== undefined });
}

export async function findGarbage(session: Session, options: GcOptions): Promise<Garbage> {
  const { kernel } = session;
  const isNamed = options.run !== undefined;
  const worktrees: Garbage["worktrees"] = [];
  const going: [Worktree, Run][] = [];
  const spent = new Map<string, Worktree[]>();
  for (const [id, root] of await runsWithWorktrees(session, options)) {
    if (isNamed) await checkIdle(session, root);
    const own = (await (await session.units()).openWorktrees()).of(id);
    const staying = new Set<Worktree>();
    for (const found of own.map((worktree) => ({ worktree, path: [worktree.record.name] })).filter(isKept)) {
      const spared = whyNeeded(session, root, found.worktree, isNamed) ?? (await whyIrreplaceable(found.worktree));
      worktrees.push({ ...(await keptView(found)), spared });
      if (spared) staying.add(found.worktree);
      else going.push([found.worktree, root]);
    }
    const unneeded = own.filter((worktree) => isSpent(worktree) && !staying.has(worktree));
    if (root.status === "completed" && unneeded.length > 0) spent.set(id, unneeded);
  }
  const old = await oldRuns(session, options, new Set(going.map(([{ folder }]) => folder)));
  const bundles = options.all && !isNamed ? await findOldBundles(session) : [];
  async function remove(): Promise<string[]> {
    for (const [worktree, { id }] of going) {
      // The user may have taken a while to answer.
      await checkIdle(session, await kernel.get(id));
      await removeKept(worktree);
    }
    for (const unneeded of spent.values()) await dropRefs(unneeded);
    await removeBundles(session, bundles);
    return old.remove();
  }
  return { worktrees, refsOf: [...spent.keys()], runs: old.runs, bundles, remove };
}
