import { fingerprint, type Json } from "../base/json.ts";
import { BlockedError } from "../kernel/index.ts";
import type { Gate, Unit } from "../plan/plan.ts";
import { chore } from "./chore.ts";
import { copy, dispatch, unitKey } from "./dispatch.ts";
import { isDriven } from "./driver.ts";
import { machineFault } from "./errors.ts";
import type { Job, Lane } from "./job.ts";
import { formatName } from "./names.ts";
import { worktreeRequest, worktreesOf } from "./request.ts";
import { folderOf } from "./scope.ts";
import { gateSignature } from "./signature.ts";

/** The worktrees of one step, all cut from the folder as it stood when the step began. */
export class Isolation {
  readonly #job: Job;
  readonly #unit: Unit;
  readonly #gate: Gate | undefined;
  readonly #origin: string;

  private constructor(job: Job, unit: Unit, gate: Gate | undefined, origin: string) {
    this.#job = job;
    this.#unit = unit;
    this.#gate = gate;
    this.#origin = origin;
  }

  static async begin(job: Job, lane: Lane, { unit, gate }: { unit: Unit; gate?: Gate }): Promise<Isolation> {
    const { run, tree } = job.scope;
    const cut = (): Promise<Json> =>
      worktreesOf(job).cut(run.id, folderOf(job.scope), tree.secrets).catch(machineFault);
    return new Isolation(job, unit, gate, (await chore(job, lane, "origin", cut)) as string);
  }

  /** A rerun copies only work that went all the way. A bare result would come without its files. */
  async copyFinished(lane: Lane): Promise<{ value: Json } | undefined> {
    const work = { part: "done", key: this.#key(lane) };
    const past = lane.mayCopy && !this.#gate?.human ? this.#job.reuse?.past : undefined;
    const kept = past?.result(formatName({ ...lane.name, part: work.part }), fingerprint(work.key));
    return kept && { value: await copy(this.#job, lane, work, kept) };
  }

  /** Does a lane's tries and checks in its worktree, and keeps what they leave however they end. */
  async within(lane: Lane, work: (inside: Lane) => Promise<Json>, succeeded = (): boolean => true): Promise<Json> {
    const inside = this.#inside(lane);
    let result: Json;
    try {
      result = await work(inside);
    } catch (error) {
      // The failure comes first. The worktree stays where it is if it cannot be committed.
      await this.#leave(inside, false).catch(() => {});
      throw error;
    }
    await this.#leave(inside, succeeded());
    return result;
  }

  /** For accepted work. Work that cannot land blocks the run, and a resume tries again. */
  async finish(lane: Lane, result: Json): Promise<void> {
    const job = this.#job;
    if (this.#unit.worktree?.land) await this.#land(lane, result);
    await job.scope.steps.run({ name: formatName({ ...lane.name, part: "done" }), key: this.#key(lane) }, () => result);
  }

  #inside(lane: Lane): Lane {
    return {
      ...lane,
      mayCopy: false,
      worktree: { name: formatName(lane.name), origin: this.#origin, unit: this.#unit },
    };
  }

  #key(lane: Lane): unknown {
    return [unitKey(this.#job, this.#unit, lane), this.#gate && gateSignature(this.#gate, this.#job.scope.plan)];
  }

  async #leave(lane: Lane, accepted: boolean): Promise<void> {
    const job = this.#job;
    const unit = this.#unit;
    const isAnothers =
      unit.kind === "child" ||
      (unit.kind === "prompt" && [unit.engine].flat().some((each) => isDriven(job, each.name)));
    // A resume may take a failed lane up again, so each stop has a leaving of its own.
    await chore(job, lane, accepted ? "left" : `left~${job.scope.run.stops}`, async ({ attempt }) => {
      const how = { accepted, stay: isAnothers && !accepted };
      const { notice } = await worktreesOf(job)
        .leave(worktreeRequest(job, lane, attempt), how)
        .catch(machineFault);
      if (notice) job.notice(notice, lane.item?.label);
      return null;
    });
  }

  #land(lane: Lane, output: Json): Promise<null> {
    const job = this.#job;
    const context = { ...job.context(), output };
    return dispatch(job, lane, {
      ...{ part: "land", key: undefined, context, env: {}, retryPolicy: { maximumAttempts: 1 } },
      perform: async (_units, { attempt }, control) => {
        const request = worktreeRequest(job, this.#inside(lane), attempt, context);
        const landing = await worktreesOf(job).land(request, this.#gate?.run, control);
        if (landing.landed) return { ok: true, value: null };
        const { message, code, hint, tail = "" } = landing;
        throw new BlockedError(message, { code, hint, details: { tail } });
      },
    });
  }
}
