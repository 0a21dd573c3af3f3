// The part of the reducer that turns a kernel step's events into attempts.
import { metaOf, type Role, type UnitId } from "../../flow/names.ts";
import { NEEDS_PERSON } from "../../flow/notes.ts";
import type { EventOf } from "../../kernel/index.ts";
import { errorView } from "../format.ts";
import type { Listener, StepEvent } from "./listener.ts";
import { type Attempt, isExecution, type RunState } from "./state.ts";

const RATE_LIMIT = "LLM_RATE_LIMIT";
const GATE_ROLES = new Set<Role | undefined>(["check", "judge", "until"]);

type EndEvent = EventOf<"step.completed" | "step.failed" | "step.retrying">;

export class Attempts {
  readonly #state: RunState;
  readonly #listener: Listener;

  constructor(state: RunState, listener: Listener) {
    this.#state = state;
    this.#listener = listener;
  }

  /** Returns the attempt that the event began or ended. */
  apply(event: StepEvent, unit: UnitId): Attempt {
    if (event.type === "step.waiting") return this.#wait(event, unit);
    if (event.type !== "step.started") return this.#end(event, unit);
    return this.#begin(event, unit, { kind: executionKind(unit), number: event.data.attempt });
  }

  /** Marks the running executions as interrupted. */
  interrupt(at: number): void {
    for (const attempt of this.#state.open.values()) if (isExecution(attempt)) this.#markInterrupted(attempt, at);
  }

  /** Reopens an interrupted execution whose process survived and has been adopted. */
  adopt(name: string, at: number, exitedAt: number): void {
    const { open, interrupted } = this.#state;
    const earlier = interrupted.get(name);
    if (!earlier) return;
    interrupted.delete(name);
    Object.assign(open.get(name) ?? {}, { status: "adopted", end: at });
    open.set(name, Object.assign(earlier, { status: undefined, end: undefined, idleMs: Math.max(0, at - exitedAt) }));
  }

  /** Delivers a signal to the oldest wait for it that has not timed out. */
  deliver(signal: string, at: number): void {
    const { listening, open } = this.#state;
    const names = listening.get(signal) ?? [];
    const receiver = names.map((name) => open.get(name)).find((attempt) => at <= (attempt?.wait?.until ?? at));
    if (!receiver) return;
    this.#stopListening(receiver);
    receiver.wait = undefined;
  }

  #wait(event: EventOf<"step.waiting">, unit: UnitId): Attempt {
    const { signal, until, child, slot, reason, isBackoff } = event.data;
    const kind = waitKind(unit, event.data);
    const wait = child
      ? undefined
      : { signal, until, reason, rateLimit: (slot !== undefined && !isBackoff) || undefined };
    const open = this.#state.open.get(event.name);
    if (open?.kind === "limit" && kind === "limit") return Object.assign(open, { wait });
    const attempt = this.#begin(event, unit, { kind, child, wait });
    const { listening } = this.#state;
    if (signal !== undefined && !listening.get(signal)?.push(event.name)) listening.set(signal, [event.name]);
    return attempt;
  }

  #end(event: EndEvent, unit: UnitId): Attempt {
    const { attempt: number, usage, ms } = event.data;
    const open = this.#state.open.get(event.name);
    const isOwn = open && open.kind !== "backoff" && open.kind !== "limit";
    // A wait for a signal that had already arrived has only this event, and no attempt number.
    const kind = number === undefined ? waitKind(unit, { signal: event.name }) : executionKind(unit);
    const attempt = isOwn ? open : this.#begin(event, unit, { kind, start: event.at - (ms ?? 0) });
    // The start event is committed late, so the duration in the end event is more accurate.
    if (ms !== undefined && attempt.idleMs === undefined) attempt.start = Math.min(attempt.start, event.at - ms);
    const error = event.type === "step.completed" ? undefined : errorView(event.data.error);
    Object.assign(attempt, { number, usage, error, seq: event.seq });
    this.#state.interrupted.delete(event.name);
    this.#close(attempt, event.at - (attempt.idleMs ?? 0), error ? "failed" : "completed", event);
    // The wait for a person is an attempt of its own.
    if (event.type === "step.retrying" && event.data.error.code !== NEEDS_PERSON) this.#pause(event, unit);
    return attempt;
  }

  #pause(event: EventOf<"step.retrying">, unit: UnitId): void {
    const { paused, slot, until, error } = event.data;
    // After pausing an engine, a unit either switches to another engine or records that it is waiting.
    const waits = paused && slot === undefined && until > event.at;
    const wait = { until, reason: error.message, rateLimit: error.code === RATE_LIMIT || undefined };
    this.#begin(event, unit, { kind: paused ? "limit" : "backoff", wait: waits ? wait : undefined });
  }

  #begin(event: StepEvent, unit: UnitId, fields: Pick<Attempt, "kind"> & Partial<Attempt>): Attempt {
    const { name, at, data } = event;
    const { span, generation, onEngine } = (this.#state.isPlan && metaOf(event)) || {};
    const isCopy = generation !== undefined || undefined;
    const attempt: Attempt = { name, unit, item: data.label, start: at, span, isCopy, onEngine, ...fields };
    const last = this.#state.open.get(name);
    if (last && isExecution(last)) this.#markInterrupted(last, this.#state.at);
    else if (last) this.#close(last, attempt.start, last.kind === "child" ? "interrupted" : "completed");
    this.#state.open.set(name, attempt);
    this.#listener.began?.(attempt, event);
    return attempt;
  }

  #markInterrupted(attempt: Attempt, at: number): void {
    this.#state.interrupted.set(attempt.name, attempt);
    this.#close(attempt, at, "interrupted");
  }

  #close(attempt: Attempt, end: number, status: Attempt["status"], event?: StepEvent): void {
    attempt.end = Math.max(attempt.start, end);
    attempt.status = status;
    this.#stopListening(attempt);
    this.#state.open.delete(attempt.name);
    this.#listener.ended?.(attempt, event);
  }

  #stopListening({ name, wait }: Attempt): void {
    if (wait?.signal === undefined) return;
    const { listening } = this.#state;
    const others = listening.get(wait.signal)?.filter((each) => each !== name) ?? [];
    if (others.length > 0) listening.set(wait.signal, others);
    else listening.delete(wait.signal);
  }
}

function executionKind({ role }: UnitId): Attempt["kind"] {
  return GATE_ROLES.has(role) ? "gate" : "work";
}

function waitKind({ role, driver }: UnitId, data: EventOf<"step.waiting">["data"]): Attempt["kind"] {
  if (data.child !== undefined) return "child";
  if (data.slot !== undefined) return "limit";
  if (data.signal === undefined) return "sleep";
  if (role === "answer" || role === "confirm" || role === "reply" || role === "refused") return "person";
  return driver ? "driver" : "signal";
}
