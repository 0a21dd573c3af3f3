import { existsSync, readFileSync } from "node:fs";
import { dirname } from "node:path";
import type { Command } from "../../plan/plan.ts";
import type { UnitControl, UnitRequest } from "../../process/unit.ts";
import { CONFLICT_MARKER, merge } from "../compare/merge.ts";
import { lstatOf, pathOf } from "../disk.ts";
import { describeBranch } from "../git/state.ts";
import { splitFeedback } from "../setup.ts";
import type { ParentWorkspace } from "../snapshots.ts";
import type { Landing } from "../types.ts";
import type { Checkout } from "./checkout.ts";
import { checkMerged, dropCheck } from "./merge-check.ts";
import { readRecord, unitArguments } from "./record.ts";

/** A merge is retried if the user writes one of its files in the meantime. */
const MAX_MERGES = 3;

export interface LandingRequest {
  request: UnitRequest;
  check: Command | undefined;
  control: UnitControl;
  /** Conflicts are written with markers, and nothing is checked. */
  force?: boolean;
}

/** Merges one worktree's work into the workspace that it was created from. */
export class Lander {
  readonly #checkout: Checkout;
  readonly #parent: Pick<ParentWorkspace, "folder" | "markFor">;

  constructor(checkout: Checkout, parent: Pick<ParentWorkspace, "folder" | "markFor">) {
    this.#checkout = checkout;
    this.#parent = parent;
  }

  async land(options: LandingRequest): Promise<Landing> {
    const { record } = this.#checkout;
    if (this.#isStranded) {
      const unit = unitArguments(record);
      const message = `Its work belongs in ${record.origin.top}, which is gone or is the worktree of a unit that has ended`;
      const hint = `Take it from \`pawl diff ${unit}\`, or give it up with \`pawl land ${unit} --skip\`.`;
      return { landed: false, code: "FOLDER_MISSING", message, hint };
    }
    return this.#locked(options.control.signal, async () => {
      let inTheWay: string[] = [];
      for (let merges = 0, last = ""; this.#checkout.record.outcome !== "landed"; merges++) {
        const now = await this.#parent.folder.scan();
        // If the folder is unchanged, the obstacle is a file that no checkpoint holds, so retrying cannot help.
        if (now === last || merges === MAX_MERGES) {
          const message = `Its work would overwrite files that git ignores or that keep changing: ${await this.#list(inTheWay)}`;
          return this.#refuse("LAND_IN_THE_WAY", message);
        }
        last = now;
        const result = await this.#landOn(now, options);
        if (!Array.isArray(result)) return result;
        inTheWay = result;
      }
      return (await this.#unresolved(options)) ?? { landed: true, ...(!this.#checkout.hasWork && { isEmpty: true }) };
    });
  }

  /** Gives the work up. It can still be landed by name. */
  async skip(signal: AbortSignal): Promise<void> {
    const giveUp = async (): Promise<void> => {
      await dropCheck(this.#checkout);
      this.#checkout.save({ outcome: this.#checkout.record.outcome ?? "skipped" });
    };
    await (this.#isStranded ? giveUp() : this.#locked(signal, giveUp));
  }

  /** Whether there is nowhere to land: the parent is gone, or is a worktree whose work has already been accepted. */
  get #isStranded(): boolean {
    const { top, gitDir } = this.#checkout.record.origin;
    const isOurs = top.startsWith(`${dirname(this.#checkout.runFolder)}/`);
    return !existsSync(top) || !existsSync(gitDir) || (isOurs && readRecord(`${top}.json`)?.accepted !== undefined);
  }

  /** The lock covers the check too, so that no other landing comes between the check of a merge and its writing. */
  #locked<Result>(signal: AbortSignal, work: () => Promise<Result>): Promise<Result> {
    const { folder } = this.#parent;
    const settled = async (): Promise<Result> => {
      await folder.recoverWrite();
      this.#checkout.reload();
      return work();
    };
    return folder.withLock("land", settled, signal);
  }

  /**
   * Returns a refusal, or else the files that no longer match the checkpoint. An empty list means that the work landed.
   */
  async #landOn(now: string, { request, check, control, force }: LandingRequest): Promise<Landing | string[]> {
    const checkout = this.#checkout;
    const { store, env } = checkout.services;
    const { origin, work, rootId } = checkout.record;
    const since = store.collections;
    const [base, ours, theirs] = [store.read(origin.checkpoint), store.read(now), store.read(work)];
    if (checkout.nested.length > 0 && !force) {
      const message = `Part of its work is in another repository, which Pawl cannot merge: ${await this.#list(checkout.nested)}`;
      return this.#refuse(
        "LAND_CONFLICT",
        message,
        `lands the files; take that repository's history from ${checkout.top}`,
      );
    }
    const changes = checkout.changesTo(work);
    if (ours.branch !== base.branch && changes.length > 0 && !force) {
      const message = `Its work started on ${describeBranch(base.branch)}, and the folder is now on ${describeBranch(ours.branch)}`;
      return this.#refuse("TREE_CHANGED", message, "lands it here all the same, unchecked", "Switch back");
    }
    const { checkpoint, conflicts } = await merge(store, env, { base, ours, theirs, changes, marksConflicts: true });
    if (conflicts.length > 0 && !force) {
      const message = `Its work conflicts with the folder in ${await this.#list(conflicts)}`;
      return this.#refuse("LAND_CONFLICT", message, "writes it with conflict markers, for you to resolve");
    }
    const merged = store.save(rootId, checkpoint, since);
    const isChecked = check !== undefined && !force && checkpoint.files !== ours.files;
    const failure = isChecked
      ? await checkMerged(checkout, merged, { ...request, command: check }, control)
      : undefined;
    if (failure !== undefined) {
      const { why, tail } = splitFeedback(failure);
      const message = `Its work fails the gate's command once it is merged with the folder: ${why}`;
      return { ...this.#refuse("LAND_CHECK_FAILED", message, "writes it unchecked, for you to fix"), tail };
    }
    await dropCheck(checkout);
    const receipt = { file: checkout.recordFile, changes: { outcome: "landed", conflicts } };
    const inTheWay = await this.#parent.folder.write({
      from: now,
      to: merged,
      mark: this.#parent.markFor?.(),
      receipt,
    });
    checkout.reload();
    return inTheWay ?? [];
  }

  /**
   * Returns a refusal while conflict markers from a forced landing remain, since the run must not continue with them.
   */
  async #unresolved({ force }: LandingRequest): Promise<Landing | undefined> {
    const { conflicts = [], origin } = this.#checkout.record;
    const marked = conflicts.filter(
      (name) => lstatOf(origin.top, name)?.isFile() && readFileSync(pathOf(origin.top, name)).includes(CONFLICT_MARKER),
    );
    if (force || marked.length === 0) return undefined;
    const message = `Its work has landed, and conflict markers remain in ${await this.#list(marked)}`;
    return { landed: false, code: "LAND_CONFLICT", message, hint: "Resolve them first." };
  }

  #list(names: string[]): Promise<string> {
    return this.#checkout.secrets().listNames(names);
  }

  #refuse(
    code: string,
    message: string,
    forced?: string,
    fix = "Change your files so that it fits",
  ): Landing & { landed: false } {
    const unit = unitArguments(this.#checkout.record);
    const hint = [
      `Nothing was written, and the work is kept. \`pawl diff ${unit}\` shows it.`,
      `${fix}, or use one of these:`,
      ...(forced ? [`  pawl land ${unit} --force   # ${forced}`] : []),
      `  pawl land ${unit} --skip    # gives it up`,
    ];
    return { landed: false, code, message, hint: hint.join("\n") };
  }
}
