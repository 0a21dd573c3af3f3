import { unitOf } from "../../flow/names.ts";
import type { Note } from "../../flow/notes.ts";
import { addUsage, type EventOf, type RunEvent } from "../../kernel/index.ts";
import { waitView } from "../format.ts";
import type { Asks } from "../inspect/asks.ts";
import { Attempts } from "./attempts.ts";
import { abridge, followMap, followStep, mapInCode, stepInCode, unitInCode } from "./code-steps.ts";
import { reopenItems } from "./items.ts";
import type { Listener, ProgressDetails, StepEvent } from "./listener.ts";
import { applyNote, followItem, resumeStep } from "./plan-steps.ts";
import type { Attempt, Interval, RunState, StepState } from "./state.ts";

export interface ModelOptions {
  listener?: Listener;
  /** For a run in code, the completed steps that must not be dropped. By default only the recent ones are kept. */
  keep?: "all" | string[];
}

/** The one reducer from a run's events to its steps, items and attempts. Every view of a run is a selector over its state. */
export class RunModel {
  readonly state: RunState;
  readonly asks: Asks;
  readonly #listener: Listener;
  readonly #keep: "all" | string[];
  readonly #attempts: Attempts;

  constructor(state: RunState, asks: Asks, { listener = {}, keep = [] }: ModelOptions = {}) {
    this.state = state;
    this.asks = asks;
    this.#listener = listener;
    this.#keep = keep;
    this.#attempts = new Attempts(state, listener);
  }

  apply(event: RunEvent): void {
    const { state } = this;
    const ask = state.isPlan ? this.asks.apply(event) : undefined;
    switch (event.type) {
      case "note":
        if (state.isPlan) this.#note(event.data as Note, event);
        if (ask) this.#listener.progress?.(ask.note.step, this.asks.progressOf(ask), event.at);
        break;
      case "signal":
        this.#attempts.deliver(event.name, event.at);
        break;
      case "run.completed":
      case "run.failed":
      case "run.blocked":
      case "run.canceled":
        this.#stop(event);
        break;
      case "run.interrupted":
        this.#attempts.interrupt(event.data.since);
        this.#continueAfter({ start: event.data.since, end: event.at });
        break;
      case "run.resumed":
        this.#resume(event.at);
        break;
      default:
        if (event.type.startsWith("step.")) this.#step(event as StepEvent, ask !== undefined);
    }
    state.seq = event.seq;
    state.at = event.at;
  }

  #note(note: Note, event: RunEvent): void {
    const { steps, open, spending } = this.state;
    const step = steps.get(note.step);
    if (note.type === "spent") spending.set(note.unit, { step: note.step, usage: note.usage });
    if (note.type === "activity") Object.assign(open.get(note.unit) ?? {}, { activity: note.text, heardAt: event.at });
    if (note.type === "adopted") {
      this.#attempts.adopt(note.unit, event.at, note.exitedAt);
      if (step) shortenStop(step, note.exitedAt);
    }
    const progress = step && applyNote(step, note, event);
    this.#listener.noted?.(note, event);
    if (progress) this.#listener.progress?.(note.step, progress, event.at);
  }

  /** `isAsk` means that the step waits for a person or a driver, which `Asks` reports instead. */
  #step(event: StepEvent, isAsk: boolean): void {
    const { state } = this;
    const unit = state.isPlan ? unitOf(event) : unitInCode(state, event.name);
    const step = unit && (state.isPlan ? this.#stepOfPlan(unit.step, event) : stepInCode(state, event, unit));
    if (!unit || !step) return;
    const wasPaused = this.#listener.progress !== undefined && this.#isPaused(event, unit.step);
    const attempt = this.#attempts.apply(event, unit);
    const map = state.isPlan || step.map === undefined ? undefined : mapInCode(state, step.map, event.seq);
    const { usage } = event.data;
    if (usage) for (const each of map ? [step, map] : [step]) each.usage = addUsage(each.usage ?? {}, usage);
    if (attempt.end !== undefined) state.spending.delete(event.name);
    if (attempt.span !== undefined) state.hasCheckpoints = true;
    if (event.type === "step.waiting") this.#addChild(step, event);

    const own = state.isPlan ? undefined : followStep(step, attempt, event);
    if (map) followMap(map, attempt, event);
    else if (step.items && unit.index !== undefined)
      followItem(step.items, unit.index, attempt, event.type === "step.retrying");
    const progress = this.#listener.progress && !isAsk && !wasPaused && (this.#progressOf(attempt, event) ?? own);
    if (progress) this.#listener.progress?.(step.id, progress, event.at);
    if (!state.isPlan && step.status === "completed" && this.#mayLeaveOut(step, attempt)) abridge(state, step);
  }

  /** Adds the step if it is unknown, since a caller that needs no pending steps may start from an empty outline. */
  #stepOfPlan(id: string, { seq }: RunEvent): StepState {
    const { steps } = this.state;
    return steps.get(id) ?? (steps.set(id, { id, order: seq, status: "pending" }).get(id) as StepState);
  }

  #addChild(step: StepState, { name, data: { child, label, queue } }: EventOf<"step.waiting">): void {
    const { children, isPlan } = this.state;
    if (child === undefined) return;
    children.set(child, { step: step.id, unit: name, item: label, queue: isPlan ? queue : undefined });
  }

  #mayLeaveOut({ id }: StepState, { child }: Attempt): boolean {
    return this.#keep !== "all" && !this.#keep.includes(id) && child === undefined;
  }

  /** Whether the step is already paused. Every unit that hits a pause records it, but it is reported only once. */
  #isPaused(event: StepEvent, step: string): boolean {
    const pauses =
      (event.type === "step.waiting" && event.data.slot) || (event.type === "step.retrying" && event.data.paused);
    if (!pauses) return false;
    return [...this.state.open.values()].some(({ unit, kind, wait }) => unit.step === step && kind === "limit" && wait);
  }

  #progressOf({ name, item, number, error }: Attempt, event: StepEvent): ProgressDetails | undefined {
    if (event.type === "step.retrying" && !event.data.paused && error) {
      const delayMs = Math.max(0, event.data.until - event.at);
      return { type: "retry", item, attempt: number as number, delayMs, error };
    }
    const wait = this.state.open.get(name)?.wait;
    return wait && { type: "waiting", ...waitView(wait) };
  }

  #stop(event: EventOf<"run.completed" | "run.failed" | "run.blocked" | "run.canceled">): void {
    const { open, spending } = this.state;
    // A canceled run's owner can record nothing more, so its unfinished engine calls are counted here.
    for (const { name, unit, onEngine, kind } of event.type === "run.canceled" ? open.values() : []) {
      if (onEngine && (kind === "work" || kind === "gate"))
        spending.set(name, { step: unit.step, usage: { ...spending.get(name)?.usage, cutShort: 1 } });
    }
    this.state.stoppedAt = event.at;
    this.#attempts.interrupt(event.at);
    this.#listener.stopped?.(event.at, event.data?.error);
  }

  #resume(at: number): void {
    const { state } = this;
    // Pawl 0.1.0 did not record an interruption, so the last sign of life is the event before.
    this.#attempts.interrupt(state.at);
    for (const step of state.steps.values()) resumeStep(step);
    if (state.stoppedAt === undefined) return;
    this.#continueAfter({ start: state.stoppedAt, end: at });
    state.stoppedAt = undefined;
    this.#listener.resumed?.(at);
  }

  /** Updates the steps when the run continues after a period in which nothing executed it. */
  #continueAfter(stop: Interval): void {
    const { state } = this;
    for (const step of [...state.steps.values(), ...state.maps.values()]) {
      if (step.items) reopenItems(step.items, ["running"]);
      if (step.status !== "running" || step.startedAt === undefined) continue;
      step.stoppedMs = (step.stoppedMs ?? 0) + stop.end - stop.start;
      step.lastStop = { ...stop };
    }
    // A child continues without a new event in its parent, so its item is updated from the open attempt.
    for (const attempt of state.open.values()) {
      const { items } = (state.isPlan ? state.steps : state.maps).get(attempt.unit.step) ?? {};
      if (items && attempt.unit.index !== undefined) followItem(items, attempt.unit.index, attempt, false);
    }
    this.#listener.idle?.(stop);
  }
}

/** Shortens a step's last stop, because one of its units kept working until this time while Pawl was not running. */
function shortenStop(step: StepState, workedUntil: number): void {
  const { lastStop, stoppedMs = 0 } = step;
  if (!lastStop) return;
  const start = Math.max(lastStop.start, Math.min(workedUntil, lastStop.end));
  step.stoppedMs = stoppedMs - (start - lastStop.start);
  lastStop.start = start;
}
