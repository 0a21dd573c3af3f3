import { type Attributes, type Span, SpanStatusCode } from "@opentelemetry/api";
import { parseName } from "../flow/names.ts";
import type { Note } from "../flow/notes.ts";
import { runsPlan } from "../flow/run-labels.ts";
import type { Failure, Run, RunEvent } from "../kernel/index.ts";
import { Asks } from "../views/inspect/asks.ts";
import type { Listener, StepEvent } from "../views/model/listener.ts";
import { RunModel } from "../views/model/reducer.ts";
import { type Attempt, initialState, isExecution } from "../views/model/state.ts";
import { describeAttempt, describeRun, describeWait, type SpanDescription, usageAttributes } from "./attributes.ts";
import { type Origin, type PendingSpan, type Spans, type SpanTree, spanId } from "./spans.ts";

/** A span that has begun. It is given to the SDK only when it ends, unless its work runs in this process. */
interface OpenSpan extends PendingSpan {
  live?: Span;
  events?: [name: string, attributes: Attributes, at: number][];
  /**
   * For a step, when its last child span ended. This is more accurate than the step's notes, which are committed late.
   */
  lastEnd?: number;
}

interface SpanEnd {
  at: number;
  status: string;
  error?: Failure;
  attributes?: Attributes;
}

/**
 * Turns one run's model into spans. A stop ends them all, and a resume then begins a new "leg" with its own spans. A
 * crash or a park ends nothing.
 */
export class RunTrace {
  readonly epoch: number;
  readonly #spans: Spans;
  readonly #run: Run;
  readonly #origin: Origin;
  /** Attempts and waits, by the name of their kernel step. */
  readonly #open = new Map<string, OpenSpan>();
  /** The steps of a plan. One that has ended is kept as null, since a replay may report it again. */
  readonly #steps = new Map<string, OpenSpan | null>();
  readonly #model: RunModel;
  /** The span that waits for each child. */
  readonly #children = new Map<string, string>();
  #leg = 0;
  #start: number;
  #error: Failure | undefined;
  #isSending = false;

  constructor(spans: Spans, run: Run) {
    this.epoch = run.epoch;
    this.#spans = spans;
    this.#run = run;
    this.#origin = (run.labels.trace as Origin | undefined) ?? spans.newOrigin(run.id);
    this.#start = run.createdAt;
    const state = initialState(runsPlan(run) ? { steps: [], path: [] } : undefined);
    this.#model = new RunModel(state, new Asks(run.id), { listener: this.#listener() });
  }

  /** Applies an earlier event without sending spans, since whoever committed it has sent them. */
  replay(event: RunEvent): void {
    this.#isSending = false;
    this.#model.apply(event);
  }

  /** Applies an event that this process has committed, and sends the spans that it ends. */
  record(event: RunEvent): void {
    this.#isSending = true;
    this.#model.apply(event);
  }

  /** Starts an attempt's span. An interrupted attempt continues in the span that it began in. */
  begin(name: string, attempt: number, now: number): Span {
    const open = this.#attempt(name, attempt, now);
    open.live = this.#spans.start(this.#tree(), open);
    return open.live;
  }

  originUnder(name: string, now: number): Origin {
    const wait = { id: this.#id("wait", name), name: "child", start: now, attributes: {} };
    return this.#spans.originUnder(this.#tree(), { ...wait, parent: this.#parentFor(name, now) });
  }

  spanOver(child: string): string | undefined {
    return this.#children.get(child);
  }

  /** Sends the run's own span, and those that are still open. */
  end(run: Run, parent = this.#origin.parent): void {
    this.#isSending = true;
    const at = run.updatedAt;
    for (const name of this.#open.keys()) this.#close(name, { at, status: "unfinished" });
    // The run of a queued item records no end for its one step, so open steps take the run's status.
    const status = run.status === "canceled" ? "unfinished" : run.status;
    for (const step of this.#steps.values()) if (step) this.#send(step, { at, status });
    this.#send(this.#runSpan(run, parent), { at, status: run.status, error: this.#error });
  }

  #listener(): Listener {
    return {
      began: (attempt, event) => this.#began(attempt, event),
      ended: (attempt, event) => event && this.#ended(attempt, event),
      noted: (note, { at }) => this.#note(note, at),
      stopped: (_, error) => {
        this.#error = error;
      },
      resumed: (at) => this.#nextLeg(at),
    };
  }

  #began(attempt: Attempt, { data }: StepEvent): void {
    if (isExecution(attempt)) this.#attempt(attempt.name, (data as { attempt: number }).attempt, attempt.start);
    else if (hasSpan(attempt)) this.#wait(attempt);
  }

  #ended(attempt: Attempt, event: StepEvent): void {
    const { name, kind, usage, end: at = event.at } = attempt;
    // A child's tries are the legs of its own run.
    if (kind === "child" && event.type === "step.retrying") return;
    // Reopen the span if needed, because a wait continues into the next leg without a new event.
    if (isExecution(attempt)) this.#attempt(name, attempt.number as number, attempt.start);
    else this.#wait(attempt);
    const error = event.type === "step.failed" || event.type === "step.retrying" ? event.data.error : undefined;
    this.#close(name, { at, status: event.type.slice("step.".length), error, attributes: usageAttributes(usage) });
  }

  #note(note: Note, at: number): void {
    if (note.type !== "started" && note.type !== "ended" && note.type !== "rejected") return;
    const step = this.#step(note.step, at);
    if (!step) return;
    if (note.type === "started") step.attributes["pawl.step.items"] = note.items;
    else if (note.type === "rejected") {
      step.events ??= [];
      step.events.push(["pawl.gate.rejected", { "pawl.unit.name": note.lane, "pawl.gate.try": note.try }, at]);
    } else {
      this.#steps.set(note.step, null);
      const [status, end] = note.status === "pending" ? ["unfinished", at] : [note.status, step.lastEnd ?? at];
      this.#send(step, { at: end, status, error: note.error });
    }
  }

  #nextLeg(at: number): void {
    this.#leg++;
    this.#start = at;
    this.#error = undefined;
    this.#open.clear();
    this.#steps.clear();
  }

  #id(...parts: (string | number)[]): string {
    return spanId(this.#run.id, this.#leg, ...parts);
  }

  #stepOf(name: string): string | undefined {
    return runsPlan(this.#run) ? parseName(name)?.step : undefined;
  }

  #step(id: string, start: number): OpenSpan | null | undefined {
    if (!this.#steps.has(id)) {
      const attributes = { "pawl.step.name": id };
      this.#steps.set(id, { id: this.#id("step", id), parent: this.#id("run"), name: `step ${id}`, start, attributes });
    }
    return this.#steps.get(id);
  }

  #attempt(name: string, attempt: number, at: number): OpenSpan {
    const description = (): SpanDescription => describeAttempt(this.#run, name, attempt);
    return this.#open.get(name) ?? this.#add(name, this.#id("attempt", name, attempt), description(), at);
  }

  #wait(attempt: Attempt): void {
    const { name, child, start } = attempt;
    const id = this.#id("wait", name);
    if (child !== undefined) this.#children.set(child, id);
    if (!this.#open.has(name)) this.#add(name, id, describeWait(this.#run, attempt), Math.max(start, this.#start));
  }

  #add(name: string, id: string, description: SpanDescription, start: number): OpenSpan {
    const open = { ...description, id, start, parent: this.#parentFor(name, start) };
    this.#open.set(name, open);
    return open;
  }

  #parentFor(name: string, start: number): string {
    const step = this.#stepOf(name);
    if (step) this.#step(step, start);
    return step ? this.#id("step", step) : this.#id("run");
  }

  #runSpan(run: Run, parent: string | undefined): PendingSpan {
    return { ...describeRun(run, this.#leg), id: this.#id("run"), parent, start: this.#start };
  }

  #tree(): SpanTree {
    const parentOf = ({ id, parent }: PendingSpan): PendingSpan | undefined => {
      if (id === this.#id("run")) return undefined;
      const step = [...this.#steps.values()].find((each) => each && each.id === parent);
      return step ?? this.#runSpan(this.#run, this.#origin.parent);
    };
    return { runId: this.#run.id, origin: this.#origin, parentOf };
  }

  #close(name: string, ending: SpanEnd): void {
    this.#send(this.#open.get(name) as OpenSpan, ending);
    this.#open.delete(name);
    const step = this.#steps.get(this.#stepOf(name) ?? "");
    if (step) step.lastEnd = ending.at;
  }

  /** An error's message may quote a prompt or a result, so only its code is sent. */
  #send(open: OpenSpan, { at, status, error, attributes }: SpanEnd): void {
    if (!this.#isSending) return;
    const span = open.live ?? this.#spans.start(this.#tree(), open);
    const type = error && (error.code ?? error.name);
    span.setAttributes({ ...attributes, "pawl.run.id": this.#run.id, "pawl.status": status, "error.type": type });
    if (error) span.setStatus({ code: SpanStatusCode.ERROR, message: type });
    for (const [name, fields, time] of open.events ?? []) span.addEvent(name, fields, new Date(time));
    span.end(new Date(Math.max(at, open.start)));
  }
}

/** The pause between two attempts is only the gap between their spans. */
function hasSpan({ kind }: Attempt): boolean {
  return kind !== "backoff" && kind !== "limit";
}
