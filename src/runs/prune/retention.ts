import { existsSync, readdirSync, realpathSync } from "node:fs";
import { join, sep } from "node:path";
import { platform } from "../../base/platform/index.ts";
import { damageOf, type Run } from "../../kernel/index.ts";
import { SPOOL_VARIABLE } from "../../process/spool.ts";
import { checkoutIn, holdsUnpublished } from "../../workspace/branch/record.ts";
import type { Checkout } from "../../workspace/worktrees/checkout.ts";
import { holdsWork } from "../../workspace/worktrees/cleanup.ts";
import { worktreesFolder } from "../../workspace/worktrees/record.ts";
import { workspacesOf } from "../files/workspaces.ts";
import type { Session } from "../session.ts";

export type PruneContext = Pick<Session, "kernel" | "runsFolder" | "units">;

interface Exceptions {
  going?: Set<string>;
  isNamed?: boolean;
}

/** What is remembered of a tree that has ended. None of it can change without a write, which keeps the tree in any case. */
export interface EndedTree {
  root: string;
  runs: string[];
  /** Why it may have work that this machine cannot see. */
  doubt?: "isolated" | "damaged";
}

export function treeOf(runs: Run[]): EndedTree {
  const doubt = runs.some(damageOf) ? "damaged" : runs.some(({ labels }) => labels.isolated) ? "isolated" : undefined;
  return { root: (runs[0] as Run).id, runs: runs.map(({ id }) => id), doubt };
}

export async function worktreesOf(context: PruneContext, id: string, root: string): Promise<Checkout[]> {
  if (!existsSync(worktreesFolder(join(context.runsFolder, id)))) return [];
  return (await workspacesOf(context)).checkoutsOf(id, root);
}

/** The runs that have a process on this machine, such as a server that a step left in the background. */
function runsWithProcesses(runsFolder: string): Map<string, number> {
  const prefix = realpathSync.native(runsFolder) + sep;
  const ours = platform.list(SPOOL_VARIABLE).filter(({ mark }) => mark?.startsWith(prefix));
  return new Map(ours.map(({ pid, mark = "" }) => [mark.slice(prefix.length, mark.indexOf(sep, prefix.length)), pid]));
}

/** What may still need a tree that has ended. The disk and the processes are listed once, and not asked for each run. */
export class Retention {
  readonly #context: PruneContext;
  readonly #exceptions: Exceptions;
  readonly #folders: Set<string>;
  readonly #processes: Map<string, number>;
  readonly #schedules: Map<string | null, string>;

  private constructor(context: PruneContext, exceptions: Exceptions, schedules: Map<string | null, string>) {
    const hasFolders = existsSync(context.runsFolder);
    this.#context = context;
    this.#exceptions = exceptions;
    this.#folders = new Set(hasFolders ? readdirSync(context.runsFolder) : []);
    this.#processes = hasFolders ? runsWithProcesses(context.runsFolder) : new Map();
    this.#schedules = schedules;
  }

  static async of(context: PruneContext, exceptions: Exceptions): Promise<Retention> {
    const schedules = await context.kernel.schedules();
    return new Retention(context, exceptions, new Map(schedules.map(({ lastRun, name }) => [lastRun, name])));
  }

  /** The ids of those of its runs that have a folder on this machine. */
  localRuns({ runs }: EndedTree): string[] {
    return runs.filter((id) => this.#folders.has(id));
  }

  foldersOf(tree: EndedTree): string[] {
    return this.localRuns(tree).map((id) => join(this.#context.runsFolder, id));
  }

  async reasonToKeep(tree: EndedTree): Promise<string | undefined> {
    const schedule = this.#schedules.get(tree.root);
    if (schedule !== undefined) return `it is the last run of the schedule ${schedule}`;
    const local = this.localRuns(tree);
    const doubt = this.#exceptions.isNamed ? undefined : tree.doubt;
    if (doubt === "damaged") return `its row is damaged; \`pawl gc ${tree.root} --older-than 0\` removes it`;
    if (doubt === "isolated" && local.length === 0) return "it may have work in worktrees on another machine";
    for (const id of local) {
      if (this.#processes.has(id)) return `it left process ${this.#processes.get(id)} running`;
      const [own, checkout] = [join(this.#context.runsFolder, id), checkoutIn(join(this.#context.runsFolder, id))];
      if (existsSync(checkout) && (await holdsUnpublished((await workspacesOf(this.#context)).services, own)))
        return `its checkout has work that is not on its branch; delete it to give that up: ${checkout}`;
      for (const worktree of await worktreesOf(this.#context, id, tree.root)) {
        const { top: folder, record } = worktree;
        if (await holdsWork(worktree)) return `the work of ${record.name} has not landed: ${worktree.ref}`;
        if (existsSync(folder) && !this.#exceptions.going?.has(folder)) return `${record.name} has a worktree`;
      }
    }
    return undefined;
  }
}
