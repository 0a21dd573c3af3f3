import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { PawlError } from "../../base/errors.ts";
import type { Command } from "../../plan/plan.ts";
import { fewOf, pathOf, statOf } from "../disk.ts";
import { git, gitFields, type Place } from "../git/run.ts";
import type { UnitControl } from "../types.ts";
import { withLock } from "./lock.ts";
import { checkMerged, dropCheck } from "./merge-check.ts";
import { snapshotOf, withFolderLock } from "./origin.ts";
import { readRecord, unitWords } from "./record.ts";
import { commit } from "./trees.ts";
import type { Landing, WorktreeRequest } from "./types.ts";
import type { Worktree } from "./worktree.ts";
import { type Sighting, Writer } from "./writer.ts";

/** A merge is made again when the user writes one of its files meanwhile. */
const MOST_MERGES = 3;
const LANDED: Landing = { landed: true };

export interface LandingOrder {
  request: WorktreeRequest;
  check: Command | undefined;
  control: UnitControl;
  /** Conflicts are written with markers, and nothing is checked. */
  force?: boolean;
}

/** Brings one worktree's work into the folder that it was cut from. */
export class Lander {
  readonly #worktree: Worktree;
  readonly #top: Place;
  readonly #writer: Writer;

  constructor(worktree: Worktree) {
    const { top, prefix } = worktree.record.origin;
    this.#worktree = worktree;
    this.#top = { cwd: top, env: worktree.tools.env };
    this.#writer = new Writer(this.#top, prefix, worktree.runFolder, worktree.sealing, worktree.privates);
  }

  async land(order: LandingOrder): Promise<Landing> {
    if (this.#isStranded) {
      const unit = unitWords(this.#worktree.record);
      const message = `Its work belongs in ${this.#top.cwd}, which is gone or is the worktree of a unit that has ended`;
      const hint = `Take it from \`pawl diff ${unit}\`, or give it up with \`pawl land ${unit} --skip\`.`;
      return { landed: false, code: "FOLDER_MISSING", message, hint };
    }
    return this.#alone(order.control.signal, async () => {
      await this.#write();
      let stale: string[] = [];
      for (let merges = 0, last = ""; this.#worktree.record.outcome !== "landed"; merges++) {
        const { record, runFolder, sealing } = this.#worktree;
        const tree = await snapshotOf(record.origin, this.#top.env, runFolder, sealing);
        // An unchanged snapshot means that what is in the way is something that git does not see.
        if (tree === last || merges === MOST_MERGES) return this.#inTheWay(stale);
        last = tree;
        const result = await this.#landOn(tree, order);
        if (!Array.isArray(result)) return result;
        stale = result;
      }
      return this.#unresolved(order) ?? LANDED;
    });
  }

  /** Ends a writing that was cut short, one way or the other, and starts none. */
  async settle(): Promise<void> {
    if (this.#worktree.record.writing && !this.#isStranded) await this.#alone(undefined, () => this.#write());
  }

  /** Gives the work up. It stays in git. */
  async skip(signal: AbortSignal): Promise<void> {
    const giveUp = async (): Promise<void> => {
      if (!this.#isStranded) await this.#write();
      await dropCheck(this.#worktree);
      this.#worktree.save({ outcome: this.#worktree.record.outcome ?? "skipped" });
    };
    await (this.#isStranded ? giveUp() : this.#alone(signal, giveUp));
  }

  /** A child's unit lands in its parent's worktree, from which nothing more is taken once that has been accepted. */
  get #isStranded(): boolean {
    const { top, gitDir } = this.#worktree.record.origin;
    const isOurs = top.startsWith(`${dirname(this.#worktree.runFolder)}/`);
    return !existsSync(top) || !existsSync(gitDir) || (isOurs && readRecord(`${top}.json`)?.accepted !== undefined);
  }

  /** The lock covers the check too, so that no other landing comes between a tree's check and its writing. */
  #alone<T>(signal: AbortSignal | undefined, work: () => Promise<T>): Promise<T> {
    const { origin } = this.#worktree.record;
    const fresh = (): Promise<T> => {
      this.#worktree.reload();
      return work();
    };
    return withLock(join(origin.gitDir, "pawl-landing.lock"), fresh, signal);
  }

  /** Gives a refusal, or else the files that were not as the snapshot has them. With none, the work has landed. */
  async #landOn(snapshot: string, { request, check, control, force }: LandingOrder): Promise<Landing | string[]> {
    const worktree = this.#worktree;
    const { name, origin, nested = [] } = worktree.record;
    if (nested.length > 0 && !force) {
      const message = `Part of its work is in another repository, which Pawl cannot merge: ${this.#fewOf(nested)}`;
      return this.#refuse("LAND_CONFLICT", message, `lands the rest; take that part from ${worktree.folder}`);
    }
    if (!worktree.hasWork) return this.#finish([]);
    const before = await this.#keep("before", snapshot, origin.commit, `The folder before ${name} landed`);
    const { tree, conflicts } = await this.#merge();
    if (conflicts && !force) {
      const message = `Its work conflicts with the folder in ${this.#fewOf(conflicts)}`;
      return this.#refuse("LAND_CONFLICT", message, "writes it with conflict markers, for you to resolve");
    }
    if (tree === snapshot) return this.#finish(conflicts ?? []);
    const after = await this.#keep("after", tree, before, `The folder after ${name} landed`);
    const fault =
      check &&
      !force &&
      (await checkMerged(worktree, { tree, commit: after }, { ...request, command: check }, control));
    if (typeof fault === "string") {
      const [why, ...printed] = fault.trimEnd().split("\n");
      const message = `Its work fails the gate's command once it is merged with the folder: ${why}`;
      const refusal = this.#refuse("LAND_CHECK_FAILED", message, "writes it unchecked, for you to mend");
      return { ...refusal, tail: printed.slice(-40).join("\n") };
    }
    const sightings = await this.#writer.survey(before, after);
    const stale = sightings.filter(({ side }) => side !== "from");
    if (stale.length > 0) return stale.map((each) => each.name);
    worktree.save({ writing: { before, after, conflicts: conflicts ?? [] } });
    return this.#write(sightings);
  }

  async #keep(ref: string, tree: string, parent: string, message: string): Promise<string> {
    const id = await commit(this.#top, tree, [parent], message);
    await git(this.#top, "update-ref", `${this.#worktree.refs}/${ref}`, id);
    return id;
  }

  /** The sides are given by their refs, which then name them in conflict markers. */
  async #merge(): Promise<{ tree: string; conflicts?: string[] }> {
    const { refs, record } = this.#worktree;
    await git(this.#top, "update-ref", `${refs}/work`, record.work);
    const args = ["merge-tree", "--write-tree", "-z", "--name-only", `${refs}/before`, `${refs}/work`];
    // After a conflict, and only then, the names are followed by an empty field and git's messages.
    const [tree, ...rest] = await gitFields(this.#top, args);
    if (!tree) throw new PawlError("GIT_FAILED", `git merge-tree could not merge ${refs}/work in ${this.#top.cwd}`);
    return rest.length === 0 ? { tree } : { tree, conflicts: rest.slice(0, rest.indexOf("")) };
  }

  /** Does the writing that the record tells of, and gives the files that stood in its way. */
  async #write(seen?: Sighting[]): Promise<string[]> {
    const { writing, origin } = this.#worktree.record;
    if (!writing) return [];
    const stale = await withFolderLock(origin, () => this.#writer.allOrNothing(writing.before, writing.after, seen));
    if (!stale) return this.#finish(writing.conflicts);
    this.#worktree.save({ writing: undefined });
    return stale;
  }

  async #finish(conflicts: string[]): Promise<never[]> {
    await dropCheck(this.#worktree);
    this.#worktree.save({ writing: undefined, outcome: "landed", conflicts });
    return [];
  }

  /** A run must not go on with the markers that a forced landing wrote. */
  #unresolved({ force }: LandingOrder): Landing | undefined {
    const { refs, record, sealing } = this.#worktree;
    const top = this.#top.cwd;
    const marked = (record.conflicts ?? [])
      .map(sealing.openName)
      .filter((name) => statOf(top, name)?.isFile() && readFileSync(pathOf(top, name)).includes(`<<<<<<< ${refs}/`));
    if (force || marked.length === 0) return undefined;
    const message = `Its work has landed, and conflict markers remain in ${this.#fewOf(marked)}`;
    return { landed: false, code: "LAND_CONFLICT", message, hint: "Resolve them first." };
  }

  #fewOf(names: string[]): string {
    return this.#worktree.sealing.hide(fewOf(names));
  }

  #inTheWay(names: string[]): Landing {
    const message = `Its work would overwrite what git ignores or what keeps changing, at ${this.#fewOf(names)}`;
    return this.#refuse("LAND_IN_THE_WAY", message);
  }

  #refuse(code: string, message: string, forced?: string): Landing & { landed: false } {
    const unit = unitWords(this.#worktree.record);
    const hint = [
      `Nothing was written, and the work is kept. \`pawl diff ${unit}\` shows it.`,
      "Change your files so that it fits, or use one of these:",
      ...(forced ? [`  pawl land ${unit} --force   # ${forced}`] : []),
      `  pawl land ${unit} --skip    # gives it up`,
    ];
    return { landed: false, code, message, hint: hint.join("\n") };
  }
}
