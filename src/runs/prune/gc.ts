import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { except } from "../../base/errors.ts";
import type { Run } from "../../kernel/index.ts";
import { projectRoot } from "../../project/home.ts";
import { rowStatus } from "../../views/inspect/status.ts";
import type { Checkout } from "../../workspace/worktrees/checkout.ts";
import { dropRefs, isDisposable, saveAndRemove } from "../../workspace/worktrees/cleanup.ts";
import { worktreesFolder } from "../../workspace/worktrees/record.ts";
import { nestedWork } from "../../workspace/worktrees/work.ts";
import { settleWrites } from "../files/open.ts";
import { checkIdle } from "../idle.ts";
import type { Session } from "../session.ts";
import { checkoutsOf, isKept, keptView } from "../worktrees/find.ts";
import type { Garbage } from "../worktrees/views.ts";
import { findOldBundles, removeBundles } from "./bundles.ts";
import { findOldRuns, finishRemovals } from "./index.ts";
import type { OldRuns } from "./views.ts";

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
function whyNeeded({ kernel }: Session, root: Run, { record }: Checkout, isNamed: boolean): string | undefined {
  // The driver, or a person, may be at work in it though no process holds the run.
  const isNeeded = isNamed ? root.status === "waiting" && record.inUse : root.status !== "completed";
  return isNeeded ? `its run is ${rowStatus(kernel, root)}, and may still use it` : undefined;
}

/** No commit can keep work in a repository inside, and edits made after a gate has passed must not join accepted work. */
async function whyIrreplaceable(checkout: Checkout): Promise<string | undefined> {
  const { record, services } = checkout;
  const work = checkout.isReady ? (await checkout.read()).work : record.work;
  const nested = record.outcome === "skipped" ? [] : nestedWork(services.store, record, work);
  const advice = "delete its folder to give that up";
  if (nested.length > 0) return `only it holds the work in ${await checkout.secrets().listNames(nested)}; ${advice}`;
  const isEdited = record.accepted && services.store.changes(record.work, work).length > 0;
  return isEdited ? `it was edited after its unit ended; ${advice}` : undefined;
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
  await settleWrites(session);
  const worktrees: Garbage["worktrees"] = [];
  const going: [Checkout, Run][] = [];
  const spent = new Map<string, Checkout[]>();
  for (const [id, root] of await runsWithWorktrees(session, options)) {
    if (isNamed) await checkIdle(session, root);
    const own = await checkoutsOf(session, id);
    const staying = new Set<Checkout>();
    for (const found of own.map((checkout) => ({ checkout, path: [checkout.record.name] })).filter(isKept)) {
      const spared = whyNeeded(session, root, found.checkout, isNamed) ?? (await whyIrreplaceable(found.checkout));
      worktrees.push({ ...(await keptView(found)), spared });
      if (spared) staying.add(found.checkout);
      else going.push([found.checkout, root]);
    }
    const unneeded = own.filter((worktree) => isDisposable(worktree) && !staying.has(worktree));
    if (root.status === "completed" && unneeded.length > 0) spent.set(id, unneeded);
  }
  const old = await oldRuns(session, options, new Set(going.map(([{ top }]) => top)));
  const bundles = options.all && !isNamed ? await findOldBundles(session) : [];
  async function remove(): Promise<string[]> {
    for (const [worktree, { id }] of going) {
      // The user may have taken a while to answer.
      await checkIdle(session, await kernel.get(id));
      await saveAndRemove(worktree);
    }
    for (const unneeded of spent.values()) await dropRefs(unneeded);
    await removeBundles(session, bundles);
    return old.remove();
  }
  return { worktrees, refsOf: [...spent.keys()], runs: old.runs, bundles, remove };
}
