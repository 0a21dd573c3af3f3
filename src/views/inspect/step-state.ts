import type { Json } from "../../base/json.ts";
import { isOwnWork, type UnitId } from "../../flow/names.ts";
import type { Note, ReuseNote } from "../../flow/notes.ts";
import type { RunEvent } from "../../kernel/index.ts";
import type { Happening, Position, RunStatus, StepStatus, StepView } from "../types.ts";
import { errorView, timeView } from "./summary.ts";

const RATE_LIMIT = "LLM_RATE_LIMIT";

export type StepEvent = RunEvent & { type: `step.${string}` };

/** A happening, before it is known where and when. */
export type News = Happening extends infer Each
  ? Each extends Happening
    ? Omit<Each, "at" | keyof Position>
    : never
  : never;

export interface Step {
  readonly id: string;
  /** The number of the event that holds its output. */
  readonly outputSeq: number | undefined;
  /** The output itself, if it was read along with that event. */
  readonly output?: Json;
  readonly reuse?: ReuseNote;
  view(run: RunStatus): StepView;
}

/** One step of a plan, folded from the notes about it and the events of its units. */
export class StepState implements Step {
  readonly id: string;
  outputSeq: number | undefined;
  reuse: ReuseNote | undefined;
  #status: StepStatus = "pending";
  #final = false;
  #startedAt: number | undefined;
  #endedAt: number | undefined;
  #facts: Pick<StepView, "error" | "reused" | "try" | "round" | "waitingFor" | "engines"> = {};
  #total: number | undefined;
  /** The units that wait for an engine. */
  readonly #paused = new Set<string>();
  readonly #done = new Set<number>();
  readonly #failures = new Map<number, NonNullable<StepView["failures"]>[number]>();
  readonly #active = new Map<string, { name: string; item?: string; activity?: string; at: number }>();

  constructor(id: string) {
    this.id = id;
  }

  /** When it started, if it is going. */
  get goingSince(): number | undefined {
    return this.#status === "running" ? this.#startedAt : undefined;
  }

  /** For a step that nothing announces: the map, in the run that does one of its items. */
  begin(): void {
    this.#status = "running";
  }

  applyNote(note: Note, { at, seq }: RunEvent): News | undefined {
    switch (note.type) {
      case "started": {
        const goesOn = this.#status === "running" || undefined;
        this.#facts.error = undefined;
        // A step that was interrupted goes on. One that had ended starts over, and so does its clock.
        if (!goesOn) this.#startedAt = at;
        this.#status = "running";
        this.#final = false;
        this.#endedAt = undefined;
        this.#total = note.items ?? this.#total;
        return { type: "step-started", items: note.items, goesOn };
      }
      case "ended":
        return this.#end(note, at, seq);
      case "round":
        this.#facts.round = note.round;
        this.#facts.try = undefined;
        return undefined;
      case "item-failed": {
        const failure = { index: note.index, item: note.item, error: errorView(note.error) };
        this.#failures.set(note.index, failure);
        this.#done.add(note.index);
        return { type: "item-failed", item: note.item, error: failure.error };
      }
      case "rejected":
        if (note.again) this.#tryAgain(note);
        return { type: "rejected", item: note.item, try: note.try, feedback: note.feedback };
      case "activity":
        Object.assign(this.#active.get(note.unit) ?? {}, { activity: note.text });
        return undefined;
      case "engine":
        this.#facts.engines = [...new Set([...(this.#facts.engines ?? []), note.engine])];
        return undefined;
      case "notice":
        return { type: "notice", item: note.item, text: note.text };
      case "accepted":
      case "reached":
      case "output":
      case "spent":
      case "question":
      case "brief":
        return undefined;
    }
  }

  applyEvent(event: StepEvent, unit: UnitId): News | undefined {
    const { index } = unit;
    const { name, at, data } = event;
    this.#active.delete(name);
    if (event.type === "step.started") this.#active.set(name, { name, item: data.label, at });
    if (event.type === "step.completed" && index !== undefined && isOwnWork(unit)) this.#done.add(index);
    // A unit that was in flight may end during a pause, and does not end the pause.
    const isOver = this.#paused.delete(name) || event.type === "step.completed";
    if (isOver && this.#paused.size === 0) this.#facts.waitingFor = undefined;
    if (event.type === "step.waiting" && event.data.slot)
      return this.#pause(name, event.data.until as number, RATE_LIMIT, event.data.reason);
    if (event.type === "step.retrying" && event.data.paused) {
      const { slot, until, error } = event.data;
      // After pausing an engine, a unit either goes on to another or says that it waits.
      return slot || until <= at ? undefined : this.#pause(name, until, error.code, error.message);
    }
    if (event.type === "step.retrying") {
      const { attempt, until, error } = event.data;
      return { type: "retry", item: data.label, attempt, delayMs: Math.max(0, until - at), error: errorView(error) };
    }
    if (event.type !== "step.waiting" || event.data.child !== undefined) return undefined;
    const { signal, until } = event.data;
    this.#facts.waitingFor = { signal, until: until === undefined ? undefined : timeView(until) };
    return { type: "waiting", ...this.#facts.waitingFor };
  }

  /** False unless it was waiting for this signal. The wait may be recorded as over only much later, by a worker. */
  receive(name: string, at: number): boolean {
    const { signal, until } = this.#facts.waitingFor ?? {};
    if (signal !== name || at > Date.parse(until ?? "")) return false;
    this.#facts.waitingFor = undefined;
    return true;
  }

  /** What stopped the run is open again. Failures that stand are told anew as the run replays them. */
  resume(): void {
    this.#active.clear();
    if (this.#final || (this.#status !== "failed" && this.#status !== "blocked")) return;
    this.#status = "pending";
    this.#facts.error = undefined;
    for (const index of this.#failures.keys()) this.#done.delete(index);
    this.#failures.clear();
  }

  /** A step cannot be running when its run is not. */
  view(run: RunStatus): StepView {
    const going = this.#status === "running";
    const own = this.#facts.waitingFor && this.#active.size === 0 ? "waiting" : "running";
    const failures = [...this.#failures.values()].sort((a, b) => a.index - b.index);
    // A rerun copies an accepted map whole, with no event for each item.
    const done = this.#final ? (this.#total ?? 0) : this.#done.size;
    return {
      id: this.id,
      status: going ? (run === "running" ? own : run) : this.#status,
      output: null,
      ...this.#facts,
      waitingFor: going ? this.#facts.waitingFor : undefined,
      startedAt: this.#startedAt === undefined ? undefined : timeView(this.#startedAt),
      endedAt: this.#endedAt === undefined ? undefined : timeView(this.#endedAt),
      items: this.#total === undefined ? undefined : { total: this.#total, done, failed: failures.length },
      failures: failures.length > 0 ? failures : undefined,
      active:
        going && run === "running"
          ? Array.from(this.#active.values(), ({ at, ...unit }) => ({ ...unit, startedAt: timeView(at) }))
          : undefined,
    };
  }

  /** Every unit that meets one pause writes of it, and it is told once. */
  #pause(unit: string, until: number, code: string | undefined, reason: string | undefined): News | undefined {
    const isKnown = this.#facts.waitingFor !== undefined;
    this.#paused.add(unit);
    this.#facts.waitingFor = { until: timeView(until), rateLimit: code === RATE_LIMIT || undefined, reason };
    return isKnown ? undefined : { type: "waiting", ...this.#facts.waitingFor };
  }

  #end(note: Note & { type: "ended" }, at: number, seq: number): News | undefined {
    this.#status = note.status;
    this.#final = note.final;
    this.#endedAt = at;
    this.#facts.error = note.error && errorView(note.error);
    this.outputSeq = note.final && note.status !== "skipped" ? seq : undefined;
    this.reuse = note.reuse;
    this.#facts.reused = (note.status === "completed" && note.reuse?.action === "reuse") || undefined;
    if (note.final) this.#done.clear();
    if (note.status === "pending") return undefined;
    const { error, reused } = this.#facts;
    return { type: "step-ended", status: note.status, ms: at - (this.#startedAt ?? at), error, reused };
  }

  #tryAgain({ index, try: last }: Note & { type: "rejected" }): void {
    this.#facts.try = Math.max(this.#facts.try ?? 0, last + 1);
    if (index !== undefined) return void this.#done.delete(index);
    this.#done.clear();
    this.#failures.clear();
  }
}
