import { fingerprint, type Json } from "../../base/json.ts";
import { BlockedError, toFailure } from "../../kernel/index.ts";
import type { Gate, Unit } from "../../plan/plan.ts";
import type { UnitRequest } from "../../process/unit.ts";
import { noFiles } from "../../workspace/no-files.ts";
import type { Comparison, LeaveOptions, Worktree } from "../../workspace/types.ts";
import { noteApproval } from "../check/person.ts";
import { machineFault } from "../errors.ts";
import { dispatch } from "../execute/dispatch.ts";
import { isDriven } from "../execute/driver.ts";
import { queueOf } from "../execute/queued.ts";
import { environmentOf, requestFor } from "../execute/request.ts";
import type { Job, Lane } from "../job.ts";
import { formatName, laneOf, type UnitId } from "../names.ts";
import { internalStep, startingPoint } from "../record/internal-step.ts";
import { spanNameOf } from "../record/record.ts";
import { withFiles } from "../record/turn.ts";

type Landed = "landed" | "skipped";

/**
 * The worktrees of one step. They start from the folder as it was when the step began, except for items that wait for
 * others.
 */
export class Isolation {
  readonly #job: Job;
  readonly #unit: Unit;
  readonly #gate: Gate | undefined;
  readonly #origin: string | null;
  /** The latest checkpoint of each lane's work, by lane name. */
  readonly #checkpoints = new Map<string, string>();

  /** The starting checkpoint of each item that builds on the work of others, by index. */
  readonly #laterOrigins = new Map<number | undefined, string | null>();

  private constructor(job: Job, unit: Unit, gate: Gate | undefined, origin: string | null) {
    this.#job = job;
    this.#unit = unit;
    this.#gate = gate;
    this.#origin = origin;
  }

  static async begin(job: Job, lane: Lane, { unit, gate }: { unit: Unit; gate?: Gate }): Promise<Isolation> {
    return new Isolation(job, unit, gate, await startingPoint(job, lane, "origin"));
  }

  /** Whether one gate checks the work of all items together, after each has left its worktree. */
  get isGatedWhole(): boolean {
    return this.#job.step.kind === "map" && this.#gate !== undefined && !this.#gate.each;
  }

  /** Makes this item's worktree start from the folder as it is now. */
  async refreshOrigin(lane: Lane): Promise<void> {
    this.#laterOrigins.set(lane.id.index, await startingPoint(this.#job, lane, "origin"));
  }

  /** Runs a lane's tries and checks in its worktree, and saves their changes whether or not they succeed. */
  async within(lane: Lane, work: (inside: Lane) => Promise<Json>, succeeded = (): boolean => true): Promise<Json> {
    const [worktree, inside] = await this.#open(lane);
    let result: Json;
    try {
      result = await work(inside);
    } catch (error) {
      // The original failure matters more than a failure to save. The worktree stays on disk if saving fails.
      await this.#leave(worktree, inside, false, toFailure(error).code === "ATTACHED").catch(() => {});
      throw error;
    }
    await this.#leave(worktree, inside, succeeded());
    return result;
  }

  /** Returns a lane's changes, for a gate over the whole map. */
  changesOf(lane: Lane): Comparison[] {
    const name = formatName(laneOf(lane.id));
    const work = this.#checkpoints.get(name);
    return this.#origin && work ? [{ from: this.#origin, to: work, title: `${name} (${lane.item?.label})` }] : [];
  }

  /** Marks work as accepted and lands it. Work that cannot land blocks the run, and a resume tries again. */
  async finish(given: Lane, output: Json): Promise<void> {
    const lane = { ...given, id: laneOf(given.id) };
    const lands = this.#unit.worktree?.land === true;
    if (!lands && !this.isGatedWhole) return;
    const [worktree, inside] = await this.#open(lane);
    if (this.isGatedWhole) await this.#save(worktree, inside, { role: "accepted" }, { accepted: true, stay: false });
    if (!lands) return;
    const job = this.#job;
    const context = { ...job.context(), output };
    await dispatch<Landed>(job, lane, {
      ...{ role: "land", key: undefined, context, env: {}, retryPolicy: { maximumAttempts: 1 } },
      match: this.#matchOf(lane, inside),
      onCopy: (outcome) => worktree.noteLanded(outcome as Landed),
      perform: async (_units, { attempt }, control) => {
        const work = this.#checkpoints.get(formatName(lane.id));
        if (work) await worktree.travel?.recover(work, this.#requestOf(inside));
        const isMocked = job.scope.tree.mocking?.verdict(job.scope.input.path, { ...lane.id, role: "check" });
        const check = isMocked ? undefined : this.#gate?.run;
        const landing = await worktree.land({ ...this.#requestOf(inside), attempt, context }, check, control);
        if (landing.landed && landing.isEmpty && this.#unit.kind === "prompt")
          job.notice(`${formatName(lane.id)} changed nothing, so there was nothing to land.`, lane.item?.label);
        if (landing.landed) return { ok: true, value: landing.isSkipped ? "skipped" : "landed" };
        const { message, code, hint, tail = "" } = landing;
        throw new BlockedError(message, { code, hint, details: { tail } });
      },
    });
    const landed = lane.location.workspace.timeline?.journal.spans.get(
      spanNameOf(job, lane, { ...lane.id, role: "land" }),
    );
    if (this.#gate?.human && landed?.after && landed.isChanged)
      await noteApproval(job, lane, this.#gate.human, { from: landed.before, to: landed.after });
  }

  /**
   * Hashes the changes that a landing brings in. The checkpoint id would not do, since it also covers the workflow's
   * text.
   */
  #matchOf({ id, location }: Lane, inside: Lane): string | undefined {
    const [origin, work] = [inside.location.worktreeBase?.origin, this.#checkpoints.get(formatName(id))];
    const { timeline } = location.workspace;
    // A replay reads no checkpoints, since they may be on another machine.
    if (!timeline || !origin || !work || !inside.location.workspace.timeline) return work;
    return fingerprint(timeline.changes(origin, work));
  }

  /** Builds a request under the name of the lane's first try. */
  #requestOf(inside: Lane): UnitRequest {
    const [name, env] = [formatName(laneOf(inside.id)), environmentOf(this.#job, this.#unit, inside)];
    return requestFor(this.#job, inside, { name, attempt: 1, context: this.#job.context(), env });
  }

  async #open(lane: Lane): Promise<[Worktree, inside: Lane]> {
    const job = this.#job;
    const { workspace, folder } = lane.location;
    const origin = this.#laterOrigins.get(lane.id.index) ?? this.#origin;
    const worktreeBase = { root: folder, origin };
    const request = this.#requestOf({ ...lane, location: { workspace, folder, worktreeBase } });
    const { runId, name } = request;
    const { setup, copy } = this.#unit.worktree ?? {};
    const isQueued = queueOf(job, lane) !== undefined;
    const spec = { runId, name, path: job.scope.unitPath + name, origin, folder, setup, copy, request, isQueued };
    // A replay needs no files, and they may be gone or on another machine.
    const worktree =
      job.isReplaying && !job.reuse ? noFiles(folder) : await withFiles(job.scope, () => workspace.worktree(spec));
    return [worktree, { ...lane, location: { workspace: worktree, folder: worktree.folder, worktreeBase } }];
  }

  async #leave(worktree: Worktree, inside: Lane, hasSucceeded: boolean, isAttached = false): Promise<void> {
    const unit = this.#unit;
    const isUsedByOthers =
      isAttached ||
      unit.kind === "child" ||
      (unit.kind === "prompt" && [unit.engine].flat().some((each) => isDriven(this.#job, each.name)));
    const isUndecided = hasSucceeded && this.isGatedWhole;
    const how = { accepted: hasSucceeded && !isUndecided, isUndecided, stay: isUsedByOthers && !hasSucceeded };
    // The name includes the stop count, so a failed lane is saved again after a resume.
    await this.#save(
      worktree,
      inside,
      { role: "left", pass: hasSucceeded ? undefined : this.#job.scope.run.stops },
      how,
    );
  }

  async #save(worktree: Worktree, inside: Lane, what: Pick<UnitId, "role" | "pass">, how: LeaveOptions): Promise<void> {
    const work = await internalStep(this.#job, inside, what, async () => {
      const { notice } = await worktree.leave(this.#requestOf(inside), how).catch(machineFault);
      if (notice) this.#job.notice(notice, inside.item?.label);
      return worktree.work;
    });
    if (typeof work === "string") this.#checkpoints.set(formatName(laneOf(inside.id)), work);
  }
}
