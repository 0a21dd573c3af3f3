import { join } from "node:path";
import { PawlError } from "../../base/errors.ts";
import type { Command } from "../../plan/plan.ts";
import type { Secrets } from "../../plan/secrets.ts";
import type { Machine } from "../command.ts";
import { fewOf } from "../disk.ts";
import type { Outcome, UnitContext, UnitControl } from "../types.ts";
import { Lander } from "./landing.ts";
import { cutOrigin, findHome, gitEnvironment, readOrigin, runOf } from "./origin.ts";
import { readRecords, unitWords } from "./record.ts";
import type { Landing, Leaving, WorktreeRequest, Worktrees } from "./types.ts";
import { type Tools, Worktree } from "./worktree.ts";

/** No other machine can reach a worktree, so its `setup` and checks need not end with the run's lease. */
function local({ signal, emit }: UnitControl): UnitControl {
  return { signal, emit };
}

/** Worktrees on this machine, in the repository that a run works in. */
export class GitWorktrees implements Worktrees {
  readonly #tools: Tools;
  readonly #contextFiles = new WeakMap<UnitContext, string>();

  constructor(machine: Machine, env: NodeJS.ProcessEnv) {
    this.#tools = { ...machine, env: gitEnvironment(env) };
  }

  /** Refuses a folder in which no worktree can be made. `who` needs one. */
  async demandRepository(cwd: string, who: string): Promise<void> {
    await findHome({ cwd, env: this.#tools.env }, who);
  }

  /** All that a run has had, whether their folders are still there or not. */
  of(runId: string): Worktree[] {
    const records = readRecords(join(this.#tools.folders.root, runId));
    return records.map((record) => new Worktree(this.#tools, record, record.origin));
  }

  cut(runId: string, cwd: string, secrets: Secrets): Promise<string> {
    return cutOrigin(this.#tools, runId, { cwd, env: this.#tools.env }, secrets);
  }

  async enter(request: WorktreeRequest, control: UnitControl): Promise<Outcome<string>> {
    return this.#open(request).enter(request, local(control));
  }

  async leave(request: WorktreeRequest, { accepted, stay, unstored = [] }: Leaving): Promise<{ notice?: string }> {
    const worktree = this.#open(request);
    worktree.demandNoStrays();
    const { state, inUse } = worktree.record;
    const holdsWork = state === "ready" && (inUse || worktree.isIntact);
    const { loose = [], dropsCommits = false } = holdsWork ? await worktree.commit() : {};
    worktree.save({ inUse: stay && holdsWork, accepted: accepted ? this.#stored(request, unstored) : undefined });
    const notices = dropsCommits ? ["Its commits hold a secret, so only their files are kept."] : [];
    if (loose.length > 0) {
      notices.push(
        `Its worktree is kept, as git does not hold ${worktree.sealing.hide(fewOf(loose))}: ${worktree.folder}`,
      );
    } else {
      if (!(stay && holdsWork)) await worktree.remove();
      if (!accepted && worktree.hasWork)
        notices.push(`Its work is kept, and will not land as it is: pawl diff ${unitWords(request)}`);
    }
    return notices.length > 0 ? { notice: notices.join(" ") } : {};
  }

  async land(asked: WorktreeRequest, check: Command | undefined, control: UnitControl): Promise<Landing> {
    // Work that a rerun copied still belongs to the run that did it.
    const request = { ...asked, runId: runOf(asked.origin) };
    const worktree = this.#open(request);
    const { accepted, outcome } = worktree.record;
    // `gc` forgets only work that has landed or is empty.
    if (!accepted && request.runId !== asked.runId) return { landed: true };
    if (!accepted) {
      throw new PawlError("WORKTREE_MISSING", `The record of its accepted work is gone from ${worktree.runFolder}`, {
        hint: "Use `pawl rerun`.",
      });
    }
    if (outcome !== "skipped") return new Lander(worktree).land({ request, check, control: local(control) });
    control.emit({ type: "notice", text: `The work of ${request.name} was given up, and does not land` });
    return { landed: true, isSkipped: true };
  }

  #open(request: WorktreeRequest): Worktree {
    return new Worktree(this.#tools, request, readOrigin(this.#tools.folders, request.origin));
  }

  /** The items of a map share one context, which may be large, so it is stored once. */
  #stored(request: WorktreeRequest, unstored: string[]): Worktree["record"]["accepted"] {
    const { runId, context } = request;
    const file =
      this.#contextFiles.get(context) ??
      this.#tools.folders.keep(runId, "context.json", JSON.stringify(context), 0o600);
    this.#contextFiles.set(context, file);
    const env = Object.fromEntries(Object.entries(request.env).filter(([name]) => !unstored.includes(name)));
    return { ...request, env, context: file };
  }
}
