// The workspace of a unit with `isolation: worktree`. Its folder is made only when something has to run in it.
import { PawlError } from "../../base/errors.ts";
import { Semaphore } from "../../base/semaphore.ts";
import type { Command } from "../../plan/plan.ts";
import type { Outcome, UnitContext, UnitControl, UnitRequest } from "../../process/unit.ts";
import { bareGitContext, isInCheckout } from "../git/repository.ts";
import { commitOf, type GitContext, git } from "../git/run.ts";
import type { ParentWorkspace, Snapshots } from "../snapshots.ts";
import { Journal } from "../store/journal.ts";
import { Timeline } from "../timeline.ts";
import type { Comparison, Landing, LeaveOptions, Worktree, WorktreeSpec } from "../types.ts";
import type { Checkout } from "./checkout.ts";
import { Lander } from "./landing.ts";
import { unitArguments, type WorktreeRecord } from "./record.ts";

/** The items of a map share one context, which may be large, so it is stored once. */
const contextFiles = new WeakMap<UnitContext, string>();

export class WorktreeWorkspace implements Worktree {
  readonly timeline: Timeline;
  readonly #checkout: Checkout;
  readonly #parent: ParentWorkspace;
  readonly #snapshots: Snapshots;
  /** The request that `setup` runs with, whichever unit of a child run enters first. */
  readonly #request: UnitRequest;
  readonly #exclusive = new Semaphore(1);

  constructor(
    checkout: Checkout,
    spec: WorktreeSpec,
    parent: ParentWorkspace,
    snapshots: Snapshots,
    isExempt: (name: string) => boolean,
  ) {
    const { store, env } = checkout.services;
    const { rootId, path, work } = checkout.record;
    this.#checkout = checkout;
    this.#parent = parent;
    this.#snapshots = snapshots;
    this.#request = spec.request;
    const journal = new Journal(store.database, rootId, path);
    const scan = async (): Promise<string> => {
      checkout.refuseStrayFiles();
      return this.#isOnDisk ? (await checkout.read()).work : this.#current;
    };
    this.timeline = new Timeline({ store, env, journal, isExempt, scan, root: parent.timeline });
    if (journal.marks.length === 0) journal.put({ type: "mark", cause: "start", checkpoint: work });
  }

  get folder(): string {
    return this.#checkout.cwd;
  }

  get work(): string {
    return this.#checkout.record.work;
  }

  /** The worktree's own git folder, which may not exist while the worktree has no files. */
  get repo(): GitContext {
    return bareGitContext(this.#checkout.record.gitDir, this.#checkout.services.env);
  }

  get isAccepted(): boolean {
    return this.#checkout.record.accepted !== undefined;
  }

  /** Replaces the worktree's files with those from another machine, and records them as the work of `span`. */
  async replaceWith(work: string, span?: string): Promise<void> {
    const checkout = this.#checkout;
    await this.#discard();
    // Committing to the ref needs a folder that has those files.
    await checkout.fill(work);
    await checkout.keep(work, checkout.secrets(this.#request.env));
    if (span !== undefined) this.timeline.touch(span);
    this.timeline.update({ pending: undefined });
    this.timeline.recordWork(work, { isOver: true });
  }

  /** Removes everything but the worktree's journal. */
  forget(): Promise<void> {
    return this.#checkout.forget();
  }

  async claim(control: UnitControl): Promise<string | undefined> {
    return this.#parent.takeTurn?.(control);
  }

  async enter(request: Pick<UnitRequest, "runId" | "name">, control: UnitControl): Promise<Outcome<unknown>> {
    const checkout = this.#checkout;
    this.#parent.join?.(request.runId);
    const above = checkout.isReady ? undefined : await this.#parent.enter?.(request, control);
    if (above?.ok === false) return above;
    await this.#exclusive.acquire();
    try {
      const { timeline } = this;
      const { pending } = timeline.journal.state;
      // A rerun has reused more work since the folder was made.
      if (pending !== undefined && checkout.isReady && !timeline.isAlike(pending, timeline.onDisk))
        await this.#discard();
      if (checkout.record.state !== "ready") checkout.secrets(this.#request.env).remember();
      const failure = await checkout.open(this.#current, this.#request, control);
      if (failure) return failure;
      if (pending !== undefined)
        timeline.update({ pending: undefined }, { type: "mark", cause: "restore", checkpoint: pending });
      checkout.admit(request);
      return { ok: true, value: null };
    } finally {
      this.#exclusive.release();
    }
  }

  async snapshot(folder: string): Promise<string | null> {
    const checkout = this.#checkout;
    if (!isInCheckout(checkout.top, folder)) return this.#snapshots.take(folder);
    this.#snapshots.rememberSecrets();
    return this.#isOnDisk ? this.#read().then(({ work }) => work) : this.#current;
  }

  diff(comparisons: Comparison[]): Promise<string> {
    return this.#snapshots.diff(comparisons);
  }

  isSame(a: string, b: string): Promise<boolean> {
    return this.#snapshots.isSame(a, b);
  }

  worktree(spec: WorktreeSpec): Promise<Worktree> {
    const [checkout, { takeTurn, join, timeline, unitEnded }] = [this.#checkout, this.#parent];
    if (!isInCheckout(checkout.top, spec.folder)) return this.#snapshots.worktree(spec);
    return this.#snapshots.worktree(spec, {
      ...{ takeTurn, join, timeline, unitEnded },
      home: checkout.record.origin.home,
      get folder() {
        return checkout.files;
      },
      enter: (request, control) => this.enter(request, control),
    });
  }

  async leave(request: UnitRequest, { accepted, isUndecided, stay }: LeaveOptions): Promise<{ notice?: string }> {
    const checkout = this.#checkout;
    const secrets = checkout.secrets(request.env);
    checkout.refuseStrayFiles();
    const isOnDisk = this.#isOnDisk;
    if (!stay) await checkout.endProcesses();
    const { work, loose } = isOnDisk ? await this.#read() : { work: this.#current, loose: [] };
    this.timeline.update({ working: undefined });
    const notices: string[] = [];
    if (!isOnDisk) await this.#keepReused(work);
    else if ((await checkout.keep(work, secrets)).dropsCommits)
      notices.push("Its commits hold a secret, so only their files are kept.");
    this.timeline.update({ commit: checkout.record.commit });
    const unadopted = accepted ? await checkout.adoptBranches(secrets) : [];
    if (unadopted.length > 0)
      notices.push(
        `These branches that it created were not kept, because they already exist or hold a secret: ${unadopted.join(", ")}.`,
      );
    checkout.save({ inUse: stay && isOnDisk, accepted: accepted ? this.#stored(request) : undefined });
    const irreplaceable = loose.length > 0 || !isOnDisk ? loose : checkout.nested;
    if (irreplaceable.length > 0) {
      notices.push(
        `Its worktree is kept, as git does not hold ${await secrets.listNames(irreplaceable)}: ${checkout.top}`,
      );
    } else if (!(stay && isOnDisk)) {
      await checkout.remove();
      if (accepted) await checkout.removeGitDir();
    }
    if (!accepted && !isUndecided && checkout.hasWork && irreplaceable.length === 0)
      notices.push(`Its work is kept, and will not land as it is: pawl diff ${unitArguments(checkout.record)}`);
    this.#parent.unitEnded?.();
    return notices.length > 0 ? { notice: notices.join(" ") } : {};
  }

  async land(request: UnitRequest, check: Command | undefined, control: UnitControl): Promise<Landing> {
    const checkout = this.#checkout;
    checkout.reload();
    const { accepted, outcome, name } = checkout.record;
    if (!accepted) {
      throw new PawlError("WORKTREE_MISSING", `The record of its accepted work is gone from ${checkout.runFolder}`, {
        hint: "Use `pawl rerun`.",
      });
    }
    if (outcome === "skipped") {
      control.emit({ type: "notice", text: `The work of ${name} was given up, and does not land` });
      return { landed: true, isSkipped: true };
    }
    const landing = await new Lander(checkout, this.#parent).land({ request, check, control });
    this.#parent.timeline?.journal.reload();
    return landing;
  }

  noteLanded(outcome: "landed" | "skipped"): void {
    if (this.#checkout.record.outcome === undefined) this.#checkout.save({ outcome });
  }

  /**
   * Whether the folder has the unit's current files. This is true for a missing folder that is in use, so that reading
   * it fails.
   */
  get #isOnDisk(): boolean {
    const { state, inUse } = this.#checkout.record;
    return this.timeline.journal.state.pending === undefined && state === "ready" && (inUse || this.#checkout.isIntact);
  }

  /** When `gc` removed the folder, it may have saved later work than the timeline has seen. */
  get #current(): string {
    const { state, collected, work } = this.#checkout.record;
    return state === "gone" && collected ? work : this.timeline.current;
  }

  async #read(): Promise<{ work: string; loose: string[] }> {
    const contents = await this.#checkout.read();
    this.timeline.recordWork(contents.work, { isOver: false });
    return contents;
  }

  async #discard(): Promise<void> {
    await this.#checkout.remove();
    await this.#checkout.removeGitDir();
  }

  /** Reused work was never in this folder, so the ref is pointed at the earlier run's commit. */
  async #keepReused(work: string): Promise<void> {
    const checkout = this.#checkout;
    const { journal } = this.timeline;
    const earlier = [...journal.spans.values()].findLast(({ reusedFrom }) => reusedFrom)?.reusedFrom;
    const known = earlier && new Journal(checkout.services.store.database, earlier, journal.workspace).state.commit;
    const commit = journal.state.pending !== undefined && known && (await commitOf(checkout.home, known));
    if (commit) await git(checkout.home, "update-ref", checkout.ref, commit);
    checkout.save({ work, ...(commit && { commit }) });
  }

  #stored(request: UnitRequest): WorktreeRecord["accepted"] {
    const { folders, withheld } = this.#checkout.services;
    const { runId, context } = request;
    const file = contextFiles.get(context) ?? folders.keep(runId, "context.json", JSON.stringify(context), 0o600);
    contextFiles.set(context, file);
    const env = Object.fromEntries(Object.entries(request.env).filter(([name]) => !withheld?.has(name)));
    return { ...request, env, context: file };
  }
}
