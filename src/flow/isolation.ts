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

type Landing = "landed" | "skipped";

/** What a rerun needs of a lane that went all the way. `origin` is that of the run which did the work. */
type Finished = { result: Json; origin: string; landing?: Landing; gate: string | null };

/** The worktrees of one step, all cut from the folder as it stood when the step began. */
export class Isolation {
  readonly #job: Job;
  readonly #unit: Unit;
  readonly #gate: Gate | undefined;
  readonly #gateSignature: string | null;
  readonly #origin: string;
  /** The unit less its `land`, which has no part in what it does. */
  readonly #work: Unit;
  /** By a lane's name. */
  readonly #copied = new Map<string, Finished>();

  private constructor(job: Job, unit: Unit, gate: Gate | undefined, origin: string) {
    this.#job = job;
    this.#unit = unit;
    this.#gate = gate;
    this.#gateSignature = gate ? gateSignature(gate, job.scope.plan) : null;
    this.#origin = origin;
    this.#work = { ...unit, worktree: { ...unit.worktree, land: false } };
  }

  static async begin(job: Job, lane: Lane, { unit, gate }: { unit: Unit; gate?: Gate }): Promise<Isolation> {
    const { run, tree } = job.scope;
    const cut = (): Promise<Json> =>
      worktreesOf(job).cut(run.id, folderOf(job.scope), tree.secrets).catch(machineFault);
    return new Isolation(job, unit, gate, (await chore(job, lane, "origin", cut)) as string);
  }

  /**
   * A rerun copies only work that went all the way, since a bare result would come without its files. A gate that has
   * to look again does so in a new worktree, so that work must have landed to be there.
   */
  async copyFinished(lane: Lane): Promise<{ value: Json } | undefined> {
    const key = this.#key(lane);
    const past = lane.mayCopy ? this.#job.reuse?.past : undefined;
    const find = (part: string): (() => Promise<Json>) | undefined =>
      past?.result(formatName({ ...lane.name, part }), fingerprint(key));
    // An earlier rerun may have stopped between the two.
    const kept = find("done") ?? find("copied");
    if (!kept) return undefined;
    const finished = (await copy(this.#job, lane, { part: "copied", key }, kept)) as Finished;
    const stands = this.#stands(finished);
    if (stands || finished.landing === "landed") this.#copied.set(formatName(lane.name), finished);
    return stands ? { value: finished.result } : undefined;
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

  /** For accepted or copied work. Work that cannot land blocks the run, and a resume tries again. */
  async finish(lane: Lane, result: Json): Promise<void> {
    const copied = this.#copied.get(formatName(lane.name));
    const standing = copied && this.#stands(copied) ? copied : undefined;
    const origin = standing?.origin ?? this.#origin;
    const isDue = !standing?.landing && this.#unit.worktree?.land === true;
    const landing = isDue ? await this.#land(lane, origin, result) : standing?.landing;
    const finished: Finished = { result, origin: copied?.origin ?? origin, landing, gate: this.#gateSignature };
    const name = formatName({ ...lane.name, part: "done" });
    await this.#job.scope.steps.run({ name, key: this.#key(lane) }, () => finished);
  }

  #inside(lane: Lane, origin = this.#origin): Lane {
    const name = formatName(lane.name);
    const copied = this.#copied.get(name);
    const worktree = { name, origin, base: copied?.origin ?? origin, unit: this.#unit, landed: copied };
    return { ...lane, mayCopy: false, worktree };
  }

  /** Whether the gate's verdict still holds. A person is always asked again. */
  #stands({ gate }: Finished): boolean {
    return !this.#gate || (!this.#gate.human && gate === this.#gateSignature);
  }

  #key(lane: Lane): unknown {
    return unitKey(this.#job, this.#work, lane);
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

  #land(lane: Lane, origin: string, output: Json): Promise<Landing> {
    const job = this.#job;
    const context = { ...job.context(), output };
    return dispatch<Landing>(job, lane, {
      // Work that had landed is only checked again. Whatever else lands now was made by a unit or a check that ran.
      isNoWork: this.#copied.get(formatName(lane.name))?.landing === "landed",
      ...{ part: "land", key: undefined, context, env: {}, retryPolicy: { maximumAttempts: 1 } },
      perform: async (_units, { attempt }, control) => {
        const request = worktreeRequest(job, this.#inside(lane, origin), attempt, context);
        const landing = await worktreesOf(job).land(request, this.#gate?.run, control);
        if (landing.landed) return { ok: true, value: landing.isSkipped ? "skipped" : "landed" };
        const { message, code, hint, tail = "" } = landing;
        throw new BlockedError(message, { code, hint, details: { tail } });
      },
    });
  }
}
