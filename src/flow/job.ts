import { fingerprint, type Json, type JsonObject } from "../base/json.ts";
import type { Step } from "../plan/plan.ts";
import { envSourcesOf } from "../plan/secrets.ts";
import type { Situation, UnitContext, UnitRequest } from "../process/unit.ts";
import { abandoned, isSchemaMismatch, isUnitFailure } from "./errors.ts";
import type { ReleaseWhile } from "./limits/permits.ts";
import { formatName, type UnitId } from "./names.ts";
import type { Note } from "./notes.ts";
import type { StepReuse } from "./record/reuse.ts";
import { read } from "./references.ts";
import type { Location, Scope } from "./scope.ts";

type StepNote = Note extends infer Each ? (Each extends Note ? Omit<Each, "step"> : never) : never;

/** The part of a step that produces one result: the whole step, one round or one map item, on one try. */
export interface Lane extends Pick<Situation, "rejectedBy" | "round"> {
  id: UnitId;
  location: Location;
  item?: { value: Json; index: number; label: string };
  /** Why the last try was rejected. */
  feedback?: string;
  /** In a graph, the results of the items that this one needs, each under `needs.<id>`. */
  inputs?: JsonObject;
  releaseWhile?: ReleaseWhile;
  /** While other items are being checked in the same folder, returns a promise that this lane must wait for. */
  checking?(): Promise<void> | undefined;
  /** Resolves when another item has failed the map. */
  stopping?: Promise<void>;
}

/** The item that a unit receives: that of its own map, or else that of the map which repeats its group. */
export function itemOf({ input }: Scope, { item }: Lane): UnitRequest["item"] {
  return item ? { value: item.value, index: item.index } : input.inherited?.item;
}

/** Resolves when the run is about to stop, at which point the lane's waits are abandoned. */
export function stoppingOf({ stopping }: Scope, lane: Lane): Promise<void> {
  return lane.stopping ? Promise.race([stopping, lane.stopping]) : stopping;
}

/** Abandons a wait when the run is about to stop, unless the wait belongs to an `if` step. */
export function unlessStopping<Result>({ step, scope }: Job, lane: Lane, wait: Promise<Result>): Promise<Result> {
  if (step.if) return wait;
  return Promise.race([wait, stoppingOf(scope, lane).then(() => Promise.reject(abandoned()))]);
}

/** Waits for a person's answer. That can take days, so the lane releases its permit to other items meanwhile. */
export async function waitForPerson<Result>(job: Job, lane: Lane, answer: Promise<Result>): Promise<Result> {
  const waiting = unlessStopping(job, lane, answer);
  await lane.releaseWhile?.(waiting.catch(() => {}));
  return waiting;
}

/** The name of the note which records that the `if` steps for the coming stop have started. */
export function handlingNote({ run }: Scope): string {
  return `handling ${run.stops}`;
}

/** The name of the note which records that a step has ended for good. */
export function finalNote(id: UnitId): string {
  return `ended ${formatName(id)}`;
}

export function joinRemarks(remarks: (string | undefined)[]): string | undefined {
  return [...new Set(remarks.filter(Boolean))].join("\n\n") || undefined;
}

/** The state of one step while it runs. */
export class Job {
  readonly scope: Scope;
  readonly step: Step;
  readonly reuse: StepReuse | undefined;
  /** The failures that `on_error: continue` has tolerated. */
  readonly tolerated: unknown[] = [];
  location: Location;
  /** An earlier execution finished this step, so this one only replays it and emits no notes. */
  isReplaying: boolean;
  /** A digest of the step's env files, which changes when one is edited. */
  readonly envDigest: string | undefined;
  /** The comments that people gave when they approved the preceding steps. */
  remark: string | undefined;
  /** The hint given with a resume. It is left out of every key, because part of the step's work may already be done. */
  hint: string | undefined;
  /** The comments that people gave when they approved this step. */
  readonly remarks = new Set<string>();
  readonly #error: Json | undefined;
  /** How many times the step's cleanup has undone it. */
  #restarts: number | undefined;
  #plain: UnitContext | undefined;
  #rejected: UnitContext | undefined;
  #hash: string | undefined;

  /** `error` is the failure that an `if` step handles. */
  constructor(scope: Scope, step: Step, reuse: StepReuse | undefined, error?: Json) {
    this.scope = scope;
    this.step = step;
    this.reuse = reuse;
    this.location = scope.location;
    const sources = "unit" in step ? envSourcesOf(step.unit, scope.input.inherited?.envSources) : undefined;
    this.envDigest = sources && scope.tree.services.digestEnv(sources);
    this.#error = error === undefined ? scope.input.inherited?.error : error;
    this.remark = scope.input.inherited?.remark;
    this.isReplaying = scope.run.hasNote(this.#finalNote);
  }

  get lane(): Lane {
    return {
      id: { step: this.step.id, stop: this.step.if ? this.scope.run.stops : this.#restarts },
      location: this.location,
    };
  }

  /** The ids of the steps from the root down to this one, joined by slashes. */
  get path(): string {
    return [...this.scope.input.path, this.step.id].join("/");
  }

  /** Whether this step, or the one that started its run, handles the end of a run. */
  get isHandler(): boolean {
    return this.#error !== undefined;
  }

  /** The hash of the params and inputs. It leaves out `error`, whose message may differ between replays. */
  get hash(): string {
    this.#hash ??= fingerprint([this.scope.givenHash, this.context().inputs, ...(this.remark ? [this.remark] : [])]);
    return this.#hash;
  }

  /** Returns the unit's context. Items with the same feedback and no inputs of their own share one object. */
  context({ feedback, inputs }: Pick<Lane, "feedback" | "inputs"> = {}): UnitContext {
    const { params, inherited } = this.scope.input;
    this.#plain ??= {
      params,
      inputs: this.#inputs(),
      feedback: inherited?.feedback ?? null,
      error: this.#error,
      remark: joinRemarks([this.remark, this.hint]),
    };
    if (inputs) return { ...this.context({ feedback }), inputs: { ...this.#plain.inputs, ...inputs } };
    if (feedback === undefined) return this.#plain;
    if (this.#rejected?.feedback !== feedback) this.#rejected = { ...this.#plain, feedback };
    return this.#rejected;
  }

  /** How much this work counts against `max_units`. Checks are free, and a queued item is counted by its parent run. */
  unitsFor({ role }: Pick<UnitId, "role">): number {
    return role === undefined && !this.scope.input.item ? 1 : 0;
  }

  /**
   * Whether this failure is certain to stop the run, so that a resume need not wait for the stop. It is false once `if`
   * steps have started or a worktree has to be saved, because that work must finish first.
   */
  readonly stopsRun = (error: unknown): boolean => {
    const { step, scope } = this;
    // The parent run counts a queued item's attempts, so it must see each of them fail.
    if (step.if || scope.input.item || scope.run.hasNote(handlingNote(scope))) return false;
    if (step.kind !== "unit" && step.kind !== "map") return true;
    const mayPass =
      (step.unit.onError === "continue" && isUnitFailure(error)) || (step.gate && isSchemaMismatch(error));
    return !mayPass && !step.unit.worktree;
  };

  /** Prepares to run the step again, under a new name, after its cleanup has undone it. */
  restart(): void {
    this.#restarts = (this.#restarts ?? 0) + 1;
    this.tolerated.length = 0;
    this.isReplaying = this.scope.run.hasNote(this.#finalNote);
  }

  /** Records a fact for later executions, even during a replay. */
  mark(name: string): void {
    if (!this.scope.run.hasNote(name)) this.scope.run.note(name, { type: "mark", step: this.step.id });
  }

  /** Leaves replay mode, because a step that had ended has another question to ask. */
  reopen(): void {
    if (!this.isReplaying) return;
    this.isReplaying = false;
    this.emit({ type: "started" });
  }

  emit(note: StepNote, value?: Json): void {
    this.#note(note.type === "ended" && note.final ? this.#finalNote : note.type, note, value);
  }

  /** Emits a note unless an earlier execution already emitted one with this name. */
  emitOnce(name: string, note: StepNote, value?: Json): void {
    if (!this.scope.run.hasNote(name)) this.#note(name, note, value);
  }

  notice(text: string, item?: string): void {
    const { noticed } = this.scope.tree;
    if (!noticed.has(text)) this.emit({ type: "notice", text, item });
    noticed.add(text);
  }

  get #finalNote(): string {
    return finalNote(this.lane.id);
  }

  #note(name: string, note: StepNote, value: Json | undefined): void {
    if (!this.isReplaying) this.scope.run.note(name, { ...note, step: this.step.id } as JsonObject, value);
  }

  #inputs(): JsonObject {
    const own = this.step.inputs.map((reference) => [reference, read(reference, this.scope)]);
    return { ...this.scope.input.inherited?.inputs, ...Object.fromEntries(own) };
  }
}
