import { type Attributes, type Span, SpanStatusCode } from "@opentelemetry/api";
import { runsPlan } from "../flow/labels.ts";
import { parseName } from "../flow/names.ts";
import type { Note } from "../flow/notes.ts";
import type { Failure, Run, RunEvent } from "../kernel/index.ts";
import { describeAttempt, describeRun, describeWait, type Face, usageAttributes } from "./faces.ts";
import { type Origin, type Sketch, type Spans, spanId, type Tree } from "./spans.ts";

/** A span that has begun. The SDK hears of it when it ends, unless its work is done in this process. */
interface Open extends Sketch {
  live?: Span;
  events?: [name: string, attributes: Attributes, at: number][];
  /** For a step: when the last span in it ended. Its own notes are committed a moment late. */
  lastEnd?: number;
}

interface Ending {
  at: number;
  status: string;
  error?: Failure;
  attributes?: Attributes;
}

/**
 * One run's feed, folded into spans. A stop ends them all, and a resume after it begins a new leg with spans of its own.
 * A crash or a park ends nothing.
 */
export class RunTrace {
  readonly epoch: number;
  readonly #spans: Spans;
  readonly #run: Run;
  readonly #origin: Origin;
  /** Attempts and waits, by the name of their kernel step. */
  readonly #open = new Map<string, Open>();
  /** The steps of a plan. One that has ended is null, since a replay may tell of it again. */
  readonly #steps = new Map<string, Open | null>();
  /** Those without a result. They outlast a leg, since a resume goes on with them and does not say so. */
  readonly #waits = new Map<string, Face>();
  /** The span that waits for each child. */
  readonly #children = new Map<string, string>();
  #leg = 0;
  #start: number;
  #error: Failure | undefined;
  #isStopped = false;
  #isSending = false;

  constructor(spans: Spans, run: Run) {
    this.epoch = run.epoch;
    this.#spans = spans;
    this.#run = run;
    this.#origin = (run.labels.trace as Origin | undefined) ?? spans.newOrigin(run.id);
    this.#start = run.createdAt;
  }

  /** Takes an event whose spans were another turn's to send. */
  recall(event: RunEvent): void {
    this.#isSending = false;
    this.#apply(event);
  }

  /** Takes an event that this process has committed. */
  record(event: RunEvent): void {
    this.#isSending = true;
    this.#apply(event);
  }

  /** An attempt that was cut short goes on in the span that it began in. */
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
    // The run of a queued item tells nothing of its one step.
    const status = run.status === "canceled" ? "unfinished" : run.status;
    for (const step of this.#steps.values()) if (step) this.#send(step, { at, status });
    this.#send(this.#runSketch(run, parent), { at, status: run.status, error: this.#error });
  }

  #apply(event: RunEvent): void {
    const { at } = event;
    switch (event.type) {
      case "run.failed":
      case "run.blocked":
      case "run.canceled":
        this.#isStopped = true;
        this.#error = event.data?.error;
        break;
      case "run.resumed":
        if (this.#isStopped) this.#nextLeg(at);
        break;
      case "note":
        if (runsPlan(this.#run)) this.#note(event.data as Note, at);
        break;
      case "step.started":
        this.#attempt(event.name, event.data.attempt, at);
        break;
      case "step.waiting": {
        const { id } = this.#wait(event.name, describeWait(this.#run, event.name, event.data), at);
        if (event.data.child) this.#children.set(event.data.child, id);
        break;
      }
      case "step.retrying":
      case "step.failed":
      case "step.completed":
        this.#result(event);
    }
  }

  #result(event: RunEvent & { type: "step.retrying" | "step.failed" | "step.completed" }): void {
    const { type, name, data, at } = event;
    const wait = this.#waits.get(name);
    if (wait) {
      // A child's tries are the legs of its own run.
      if (type === "step.retrying") return;
      this.#wait(name, wait, this.#start);
      this.#waits.delete(name);
    } else if (data.attempt === undefined) this.#wait(name, describeWait(this.#run, name, { signal: name }), at);
    else this.#attempt(name, data.attempt, at);
    const error = type === "step.completed" ? undefined : event.data.error;
    this.#close(name, { at, status: type.slice("step.".length), error, attributes: usageAttributes(data.usage) });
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
    this.#isStopped = false;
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

  #step(id: string, start: number): Open | null | undefined {
    if (!this.#steps.has(id)) {
      const attributes = { "pawl.step.name": id };
      this.#steps.set(id, { id: this.#id("step", id), parent: this.#id("run"), name: `step ${id}`, start, attributes });
    }
    return this.#steps.get(id);
  }

  #attempt(name: string, attempt: number, at: number): Open {
    const face = (): Face => describeAttempt(this.#run, name, attempt);
    return this.#open.get(name) ?? this.#add(name, this.#id("attempt", name, attempt), face(), at);
  }

  #wait(name: string, face: Face, at: number): Open {
    this.#waits.set(name, face);
    return this.#open.get(name) ?? this.#add(name, this.#id("wait", name), face, at);
  }

  #add(name: string, id: string, face: Face, start: number): Open {
    const open = { ...face, id, start, parent: this.#parentFor(name, start) };
    this.#open.set(name, open);
    return open;
  }

  #parentFor(name: string, start: number): string {
    const step = this.#stepOf(name);
    if (step) this.#step(step, start);
    return step ? this.#id("step", step) : this.#id("run");
  }

  #runSketch(run: Run, parent: string | undefined): Sketch {
    return { ...describeRun(run, this.#leg), id: this.#id("run"), parent, start: this.#start };
  }

  #tree(): Tree {
    const parentOf = ({ id, parent }: Sketch): Sketch | undefined => {
      if (id === this.#id("run")) return undefined;
      const step = [...this.#steps.values()].find((each) => each && each.id === parent);
      return step ?? this.#runSketch(this.#run, this.#origin.parent);
    };
    return { runId: this.#run.id, origin: this.#origin, parentOf };
  }

  #close(name: string, ending: Ending): void {
    this.#send(this.#open.get(name) as Open, ending);
    this.#open.delete(name);
    const step = this.#steps.get(this.#stepOf(name) ?? "");
    if (step) step.lastEnd = ending.at;
  }

  /** An error's message may quote a prompt or a result, so only its code is told. */
  #send(open: Open, { at, status, error, attributes }: Ending): void {
    if (!this.#isSending) return;
    const span = open.live ?? this.#spans.start(this.#tree(), open);
    const type = error && (error.code ?? error.name);
    span.setAttributes({ ...attributes, "pawl.run.id": this.#run.id, "pawl.status": status, "error.type": type });
    if (error) span.setStatus({ code: SpanStatusCode.ERROR, message: type });
    for (const [name, facts, time] of open.events ?? []) span.addEvent(name, facts, new Date(time));
    span.end(new Date(Math.max(at, open.start)));
  }
}
