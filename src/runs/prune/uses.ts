import { existsSync, readdirSync, realpathSync } from "node:fs";
import { join, sep } from "node:path";
import { platform } from "../../base/platform/index.ts";
import { damageOf, type Run } from "../../kernel/index.ts";
import { SPOOL_VARIABLE } from "../../process/spool.ts";
import { checkoutIn, holdsUnpublished } from "../../workspace/branch/record.ts";
import type { Checkout } from "../../workspace/worktrees/checkout.ts";
import { holdsWork } from "../../workspace/worktrees/cleanup.ts";
import { worktreesFolder } from "../../workspace/worktrees/record.ts";
import { workspacesOf } from "../files/machine.ts";
import type { Session } from "../session.ts";

export type Place = Pick<Session, "kernel" | "runsFolder" | "units">;

interface Allowances {
  going?: Set<string>;
  isNamed?: boolean;
}

/** What is remembered of a tree that has ended. None of it can change without a write, which keeps the tree in any case. */
export interface Tree {
  root: string;
  runs: string[];
  /** Why it may have work that this machine cannot see. */
  doubt?: "isolated" | "damaged";
}

export function treeOf(runs: Run[]): Tree {
  const doubt = runs.some(damageOf) ? "damaged" : runs.some(({ labels }) => labels.isolated) ? "isolated" : undefined;
  return { root: (runs[0] as Run).id, runs: runs.map(({ id }) => id), doubt };
}

export async function worktreesOf(place: Place, id: string, root: string): Promise<Checkout[]> {
  if (!existsSync(worktreesFolder(join(place.runsFolder, id)))) return [];
  return (await workspacesOf(place)).checkoutsOf(id, root);
}

/** The runs that have a process on this machine, such as a server that a step left in the background. */
function runsWithProcesses(runsFolder: string): Map<string, number> {
  const prefix = realpathSync.native(runsFolder) + sep;
  const ours = platform.list(SPOOL_VARIABLE).filter(({ mark }) => mark?.startsWith(prefix));
  return new Map(ours.map(({ pid, mark = "" }) => [mark.slice(prefix.length, mark.indexOf(sep, prefix.length)), pid]));
}

/** What may still need a tree that has ended. The disk and the processes are listed once, and not asked for each run. */
export class Uses {
  readonly #place: Place;
  readonly #allowances: Allowances;
  readonly #folders: Set<string>;
  readonly #processes: Map<string, number>;
  readonly #schedules: Map<string | null, string>;

  private constructor(place: Place, allowances: Allowances, schedules: Map<string | null, string>) {
    const hasFolders = existsSync(place.runsFolder);
    this.#place = place;
    this.#allowances = allowances;
    this.#folders = new Set(hasFolders ? readdirSync(place.runsFolder) : []);
    this.#processes = hasFolders ? runsWithProcesses(place.runsFolder) : new Map();
    this.#schedules = schedules;
  }

  static async of(place: Place, allowances: Allowances): Promise<Uses> {
    const schedules = await place.kernel.schedules();
    return new Uses(place, allowances, new Map(schedules.map(({ lastRun, name }) => [lastRun, name])));
  }

  /** The ids of those of its runs that have a folder on this machine. */
  localRuns({ runs }: Tree): string[] {
    return runs.filter((id) => this.#folders.has(id));
  }

  foldersOf(tree: Tree): string[] {
    return this.localRuns(tree).map((id) => join(this.#place.runsFolder, id));
  }

  async reasonToKeep(tree: Tree): Promise<string | undefined> {
    const schedule = this.#schedules.get(tree.root);
    if (schedule !== undefined) return `it is the last run of the schedule ${schedule}`;
    const local = this.localRuns(tree);
    const doubt = this.#allowances.isNamed ? undefined : tree.doubt;
    if (doubt === "damaged") return `its row is damaged; \`pawl gc ${tree.root} --older-than 0\` removes it`;
    if (doubt === "isolated" && local.length === 0) return "it may have work in worktrees on another machine";
    for (const id of local) {
      if (this.#processes.has(id)) return `it left process ${this.#processes.get(id)} running`;
      const [own, checkout] = [join(this.#place.runsFolder, id), checkoutIn(join(this.#place.runsFolder, id))];
      if (existsSync(checkout) && (await holdsUnpublished((await workspacesOf(this.#place)).tools, own)))
        return `its checkout has work that is not on its branch; delete it to give that up: ${checkout}`;
      for (const worktree of await worktreesOf(this.#place, id, tree.root)) {
        const { top: folder, record } = worktree;
        if (await holdsWork(worktree)) return `the work of ${record.name} has not landed: ${worktree.ref}`;
        if (existsSync(folder) && !this.#allowances.going?.has(folder)) return `${record.name} has a worktree`;
      }
    }
    return undefined;
  }
}
