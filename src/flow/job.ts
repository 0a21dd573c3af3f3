import { fingerprint, type Json, type JsonObject } from "../base/json.ts";
import type { Step } from "../plan/plan.ts";
import { envSourcesOf } from "../plan/secrets.ts";
import type { Situation, UnitContext, UnitRequest } from "../process/unit.ts";
import { abandoned, isUnitsOwn, missedSchema } from "./errors.ts";
import type { Rest } from "./limits/rest.ts";
import { formatName, type UnitId } from "./names.ts";
import type { Note } from "./notes.ts";
import type { StepReuse } from "./record/reuse.ts";
import { read } from "./references.ts";
import type { Location, Scope } from "./scope.ts";

type StepNote = Note extends infer Each ? (Each extends Note ? Omit<Each, "step"> : never) : never;

/** The part of a step that one result belongs to: the whole step, a round or an item, on one try. */
export interface Lane extends Pick<Situation, "rejectedBy" | "round"> {
  id: UnitId;
  location: Location;
  item?: { value: Json; index: number; label: string };
  /** Why the last try was rejected. */
  feedback?: string;
  /** In a graph: the results of the items that this one needs, each under `needs.<id>`. */
  inputs?: JsonObject;
  rest?: Rest;
  /** While other items are being checked in its folder: the end of that, before which its work must not start. */
  checking?(): Promise<void> | undefined;
  /** Resolves when another item has failed the map. */
  stopping?: Promise<void>;
}

/** The item that a unit is given: that of its own map, or else that of the map which repeats its group. */
export function itemOf({ input }: Scope, { item }: Lane): UnitRequest["item"] {
  return item ? { value: item.value, index: item.index } : input.inherited?.item;
}

/** Resolves when the run is going to stop, so that the lane's waits are to be given up. */
export function stoppingOf({ stopping }: Scope, lane: Lane): Promise<void> {
  return lane.stopping ? Promise.race([stopping, lane.stopping]) : stopping;
}

/** Gives a wait up when the run is going to stop, unless it is an `if` step's. */
export function unlessStopping<Result>({ step, scope }: Job, lane: Lane, wait: Promise<Result>): Promise<Result> {
  if (step.if) return wait;
  return Promise.race([wait, stoppingOf(scope, lane).then(() => Promise.reject(abandoned()))]);
}

/** The name of the note that says that the `if` steps of the coming stop have begun. */
export function handlingNote({ run }: Scope): string {
  return `handling ${run.stops}`;
}

/** The name of the note that says that the run has gone past a step. */
export function finalNote(id: UnitId): string {
  return `ended ${formatName(id)}`;
}

export function joinRemarks(remarks: (string | undefined)[]): string | undefined {
  return [...new Set(remarks.filter(Boolean))].join("\n\n") || undefined;
}

/** One step, as it is being run. */
export class Job {
  readonly scope: Scope;
  readonly step: Step;
  readonly reuse: StepReuse | undefined;
  /** The failures that `on_error: continue` has let pass. */
  readonly tolerated: unknown[] = [];
  location: Location;
  /** An earlier execution took the step to its end. This one only replays it, and has nothing to tell. */
  isReplaying: boolean;
  /** Differs once one of its env files has been edited. */
  readonly envDigest: string | undefined;
  /** What people said as they approved the steps just before it. */
  remark: string | undefined;
  /** What a person said as they resumed the run. It is no part of any key, since some of the step's work may be done. */
  hint: string | undefined;
  /** What people said as they approved this step. */
  readonly remarks = new Set<string>();
  readonly #error: Json | undefined;
  /** How often its cleanup has undone it. */
  #restarts: number | undefined;
  #plain: UnitContext | undefined;
  #rejected: UnitContext | undefined;
  #hash: string | undefined;

  /** `error` is for an `if` step. */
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

  /** The ids of the steps that lead to it from the root, with its own. */
  get path(): string {
    return [...this.scope.input.path, this.step.id].join("/");
  }

  /** Whether this step, or the one that started its run, handles the end of a run. */
  get isHandler(): boolean {
    return this.#error !== undefined;
  }

  /** Of the params and the inputs. It leaves out `error`, whose words may differ from one replay to the next. */
  get hash(): string {
    this.#hash ??= fingerprint([this.scope.givenHash, this.context().inputs, ...(this.remark ? [this.remark] : [])]);
    return this.#hash;
  }

  /** The same object for all items that have the same feedback, and no inputs of their own. */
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

  /** What work counts against `max_units`. A gate's check counts for nothing, and a queued item in the run that handed it out. */
  unitsFor({ role }: Pick<UnitId, "role">): number {
    return role === undefined && !this.scope.input.item ? 1 : 0;
  }

  /**
   * Whether the run is sure to stop on this failure, so that a resume need not wait for that. Once `if` steps have been
   * told of a failure, or a worktree has been left over it, the stop has begun and is seen to its end.
   */
  readonly stopsRun = (error: unknown): boolean => {
    const { step, scope } = this;
    // A queued item's attempts are counted by the run that handed it out, which must hear of each.
    if (step.if || scope.input.item || scope.run.hasNote(handlingNote(scope))) return false;
    if (step.kind !== "unit" && step.kind !== "map") return true;
    const mayPass = (step.unit.onError === "continue" && isUnitsOwn(error)) || (step.gate && missedSchema(error));
    return !mayPass && !step.unit.worktree;
  };

  /** After its cleanup has undone it, the step is done again under a new name. */
  restart(): void {
    this.#restarts = (this.#restarts ?? 0) + 1;
    this.tolerated.length = 0;
    this.isReplaying = this.scope.run.hasNote(this.#finalNote);
  }

  /** Leaves a fact for later executions, even while the step is only replayed. */
  mark(name: string): void {
    if (!this.scope.run.hasNote(name)) this.scope.run.note(name, { type: "mark", step: this.step.id });
  }

  /** A step that had ended has something more to ask. */
  reopen(): void {
    if (!this.isReplaying) return;
    this.isReplaying = false;
    this.tell({ type: "started" });
  }

  tell(note: StepNote, value?: Json): void {
    this.#note(note.type === "ended" && note.final ? this.#finalNote : note.type, note, value);
  }

  /** For what a replay would otherwise tell again. */
  tellOnce(name: string, note: StepNote, value?: Json): void {
    if (!this.scope.run.hasNote(name)) this.#note(name, note, value);
  }

  notice(text: string, item?: string): void {
    const { noticed } = this.scope.tree;
    if (!noticed.has(text)) this.tell({ type: "notice", text, item });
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
