import { formatName, isOwnWork, metaOf, parseName, type Role, type UnitId, unitOf } from "../../flow/names.ts";
import type { Note } from "../../flow/notes.ts";
import { addUsage, type Failure, type RunEvent, type Usage } from "../../kernel/index.ts";
import type { StepEvent } from "../inspect/step-state.ts";
import type { Bar, Timeline } from "./views.ts";

/** One attempt or one wait. */
export interface Span {
  /** The kernel step's. */
  name: string;
  at: UnitId;
  kind: Bar["kind"];
  start: number;
  end?: number;
  attempt?: number;
  /** Absent on one that has ended: it was cut short. */
  status?: "completed" | "failed";
  /** The number of the event that holds its result. */
  seq?: number;
  usage?: Usage;
  error?: Failure;
  child?: string;
}

type Told<Type extends Note["type"]> = Note & { type: Type; at: number };

/** A step, a round or an item, over all of its tries and checks. */
export interface Lane {
  name: string;
  at: UnitId;
  item?: string;
  spans: Span[];
  rejections?: Told<"rejected">[];
  question?: Told<"question">;
  /** Why an item failed. */
  failure?: Failure;
}

const CODE_ITEM = /^(.+)\[(0|[1-9]\d*)\]$/s;
/** A map begins its items in order, so a step that is named as one far ahead of the rest is no item. */
const ITEM_LEAD = 1000;

const GATE = new Set<Role | undefined>(["check", "judge", "until"]);

/** What each lane of one run did and when, folded from its feed. */
export class History {
  hasCheckpoints = false;
  readonly lanes = new Map<string, Lane>();
  /** By step. */
  readonly spans = new Map<string, Span[]>();
  readonly stops: Timeline["stops"] = [];
  /** Each time that the run stopped failed or blocked. */
  readonly failures: { at: number; error: Failure }[] = [];
  readonly #usage = new Map<string, Usage>();
  readonly #open = new Map<string, Span>();
  /** How many items each map of a workflow in code is known to have. */
  readonly #widths = new Map<string, number>();
  readonly #isPlan: boolean;
  #stoppedAt: number | undefined;

  constructor(isPlan: boolean) {
    this.#isPlan = isPlan;
  }

  /** The lane that a kernel step belongs to. */
  laneOf(name: string): Lane | undefined {
    const at = this.#isPlan ? parseName(name) : undefined;
    return this.lanes.get(at ? laneName(at) : name);
  }

  /** By step: what its own attempts have spent, also those in flight. */
  usage(): Map<string, Usage> {
    const usage = new Map(this.#usage);
    for (const span of this.#open.values()) if (span.usage) add(usage, span.at.step, span.usage);
    return usage;
  }

  /** Gives an attempt what its child has used, less what the earlier attempts at that child were given. */
  chargeChild(span: Span, total: Usage): void {
    const earlier = this.laneOf(span.name)?.spans.filter((each) => each !== span && each.child === span.child) ?? [];
    const given = earlier.map(({ usage = {} }) => usage).reduce(addUsage, {});
    span.usage = Object.fromEntries(Object.entries(total).map(([name, amount]) => [name, amount - (given[name] ?? 0)]));
    add(this.#usage, span.at.step, span.usage);
  }

  /** Gives the span that a step's event began or ended. */
  apply(event: RunEvent): Span | undefined {
    if (event.type.startsWith("step.")) return this.#applyStep(event as StepEvent);
    if (event.type === "note" && this.#isPlan) this.#applyNote({ ...(event.data as Note), at: event.at });
    else if (event.type === "run.resumed") {
      if (this.#stoppedAt !== undefined) this.stops.push({ start: this.#stoppedAt, end: event.at });
      this.#stoppedAt = undefined;
    } else if (event.type.startsWith("run.") && event.type !== "run.created") {
      this.#stoppedAt = event.at;
      if (event.type === "run.failed" || event.type === "run.blocked")
        this.failures.push({ at: event.at, error: event.data.error });
      // A wait outlives a stop, and is not announced again.
      for (const span of this.#open.values()) if (isWork(span)) this.#close(span, event.at);
    }
    return undefined;
  }

  #applyNote(note: Told<Note["type"]>): void {
    if (note.type === "spent") Object.assign(this.#open.get(note.unit) ?? {}, { usage: note.usage });
    else if (note.type === "question") this.#lane(note.unit, parseName(note.unit) as UnitId).question = note;
    else if (note.type === "item-failed") {
      const at = { step: note.step, index: note.index };
      Object.assign(this.#lane(laneName(at), at), { item: note.item, failure: note.error });
    } else if (note.type === "rejected") {
      const lane = this.#lane(note.lane, parseName(note.lane) as UnitId);
      lane.rejections = [...(lane.rejections ?? []), note];
    }
  }

  #applyStep(event: StepEvent): Span | undefined {
    const at = this.#isPlan ? unitOf(event) : this.#placeInCode(event.name);
    if (!at) return undefined;
    const lane = this.#lane(event.name, at);
    lane.item ??= event.data.label;
    this.hasCheckpoints ||= this.#isPlan && metaOf(event)?.span !== undefined;
    if (event.data.usage) add(this.#usage, at.step, event.data.usage);
    const open = this.#open.get(event.name);
    const work = GATE.has(at.role) ? "gate" : "work";
    const begin = (kind: Span["kind"]): Span => this.#begin(lane, { name: event.name, at, kind, start: event.at });
    if (event.type === "step.started") {
      // An attempt that is adopted after a crash has been going all along.
      const { attempt } = event.data;
      return open?.attempt === attempt ? open : Object.assign(begin(work), { attempt });
    }
    if (event.type === "step.waiting") {
      const kind = waitKind(at, event.data);
      return open?.kind === kind ? open : Object.assign(begin(kind), { child: event.data.child });
    }
    // A quick attempt has no event before its end.
    const span = !open || open.kind === "backoff" || open.kind === "limit" ? begin(work) : open;
    const { attempt, usage } = event.data;
    const error = event.type === "step.completed" ? undefined : event.data.error;
    Object.assign(span, { attempt, usage, error, seq: event.seq });
    this.#close(span, event.at, error ? "failed" : "completed");
    if (event.type === "step.retrying") begin(event.data.paused ? "limit" : "backoff");
    return span;
  }

  /** A kernel step does one thing at a time, so this ends whatever it was doing. */
  #begin(lane: Lane, span: Span): Span {
    const { name, at, start } = span;
    const last = this.#open.get(name);
    if (last) this.#close(last, start, "completed");
    if (!this.spans.has(at.step)) this.spans.set(at.step, []);
    this.spans.get(at.step)?.push(span);
    lane.spans.push(span);
    this.#open.set(name, span);
    return span;
  }

  #close(span: Span, end: number, status?: Span["status"]): void {
    Object.assign(span, { end, status });
    this.#open.delete(span.name);
  }

  #lane(name: string, at: UnitId): Lane {
    const key = this.#isPlan ? laneName(at) : name;
    const lane = this.lanes.get(key) ?? { name: key, at, spans: [] };
    this.lanes.set(key, lane);
    return lane;
  }

  #placeInCode(name: string): UnitId {
    const known = this.lanes.get(name);
    if (known) return known.at;
    const [, step, digits] = CODE_ITEM.exec(name) ?? [];
    const [index, width] = [Number(digits), this.#widths.get(step as string) ?? 0];
    if (step === undefined || index > width + ITEM_LEAD) return { step: name };
    this.#widths.set(step, Math.max(width, index + 1));
    return { step, index };
  }
}

export function laneName({ step, round, index }: UnitId): string {
  return formatName({ step, round, index });
}

/** Its latest try of the unit itself, and not of a check or a chore. */
export function latestWork(lane: Lane | undefined): Span | undefined {
  return lane?.spans.findLast(({ at }) => isOwnWork(at));
}

export function isWork({ kind }: Span): boolean {
  return kind === "work" || kind === "gate" || kind === "child";
}

/** The interpreter's own bookkeeping, such as a snapshot. It is of interest only when it fails. */
export function isChore({ at, kind, status }: Span): boolean {
  return kind === "work" && !isOwnWork(at) && at.role !== "land" && status !== "failed";
}

function waitKind({ role, driver }: UnitId, data: (StepEvent & { type: "step.waiting" })["data"]): Span["kind"] {
  if (data.child !== undefined) return "child";
  if (data.slot !== undefined) return "limit";
  if (data.signal === undefined) return "sleep";
  if (role === "answer" || role === "confirm") return "person";
  return driver ? "driver" : "signal";
}

function add(totals: Map<string, Usage>, step: string, usage: Usage): void {
  totals.set(step, addUsage(totals.get(step) ?? {}, usage));
}
