// The two ways to put a span under a parent that has not ended yet. Both use only OpenTelemetry's public API.
import {
  type Attributes,
  type Context,
  createTraceState,
  ROOT_CONTEXT,
  type Span,
  TraceFlags,
  type Tracer,
  trace,
} from "@opentelemetry/api";
import { withIds } from "./ids.ts";

/**
 * A position in a trace. A run stores its own in the label `trace`, so that every process adds spans to the same trace.
 */
export type Origin = { traceId: string; flags: number; parent?: string; state?: string };

/** A span that has yet to be started. Its `id` and `parent` are ids that Pawl has chosen. */
export interface PendingSpan {
  id: string;
  parent: string | undefined;
  name: string;
  start: number;
  attributes: Attributes;
}

/** The spans of one run. */
export interface SpanTree {
  runId: string;
  origin: Origin;
  /** Returns undefined for the run's own span. */
  parentOf(pending: PendingSpan): PendingSpan | undefined;
}

export interface Nesting {
  start(tree: SpanTree, pending: PendingSpan): Span;
  /** Returns the origin for a child run, under a span that may be started later. */
  originUnder(tree: SpanTree, pending: PendingSpan): Origin;
  close(): void;
}

/** Bounds the memory of a worker whose runs end in other processes. */
const MAX_OPEN_PARENTS = 10_000;

function contextOf({ traceId, flags, state }: Origin, parent: string | undefined): Context {
  if (parent === undefined) return ROOT_CONTEXT;
  const traceState = state ? createTraceState(state) : undefined;
  return trace.setSpanContext(ROOT_CONTEXT, { traceId, spanId: parent, traceFlags: flags, traceState, isRemote: true });
}

function startSpan(tracer: Tracer, { name, start, attributes }: PendingSpan, context: Context): Span {
  return tracer.startSpan(name, { attributes, startTime: new Date(start) }, context);
}

/**
 * Nests spans in an SDK that uses Pawl's `idGenerator`. A span names its parent by id, and any process may send that
 * parent later.
 */
class ChosenIds implements Nesting {
  readonly #tracer: Tracer;

  constructor(tracer: Tracer) {
    this.#tracer = tracer;
  }

  start({ origin }: SpanTree, pending: PendingSpan): Span {
    const ids = { traceId: origin.traceId, spanId: pending.id };
    // The SDK would make a new sampling decision for a root span, even though the rest of its trace was dropped.
    if (pending.parent === undefined && !(origin.flags & TraceFlags.SAMPLED))
      return trace.wrapSpanContext({ ...ids, traceFlags: origin.flags });
    return withIds(ids, () => startSpan(this.#tracer, pending, contextOf(origin, pending.parent)));
  }

  originUnder({ origin }: SpanTree, { id }: PendingSpan): Origin {
    return { ...origin, parent: id };
  }

  close(): void {}
}

/**
 * Nests spans in an SDK that assigns ids itself. A parent has no id until it is started, so it is started with its
 * first child and kept open. Only this process can end it, so another process that takes the run starts its own
 * parents.
 */
class AssignedIds implements Nesting {
  readonly #tracer: Tracer;
  /** The open parents, by the id that Pawl chose, oldest first. */
  readonly #parents = new Map<string | undefined, Span>();

  constructor(tracer: Tracer) {
    this.#tracer = tracer;
  }

  start(tree: SpanTree, pending: PendingSpan): Span {
    const open = this.#parents.get(pending.id);
    this.#parents.delete(pending.id);
    return open ? open.updateName(pending.name).setAttributes(pending.attributes) : this.#startNew(tree, pending);
  }

  originUnder(tree: SpanTree, pending: PendingSpan): Origin {
    const { traceId, traceFlags: flags, spanId: parent, traceState } = this.#keepOpen(tree, pending).spanContext();
    return { traceId, flags, parent, state: traceState?.serialize() };
  }

  close(): void {
    for (const id of [...this.#parents.keys()].reverse()) this.#endEarly(id);
  }

  #startNew(tree: SpanTree, pending: PendingSpan): Span {
    let parent = this.#parents.get(pending.parent);
    const above = parent ? undefined : tree.parentOf(pending);
    if (above) parent = this.#keepOpen(tree, above);
    const context = parent ? trace.setSpan(ROOT_CONTEXT, parent) : contextOf(tree.origin, tree.origin.parent);
    return startSpan(this.#tracer, pending, context);
  }

  #keepOpen(tree: SpanTree, pending: PendingSpan): Span {
    const span = this.#parents.get(pending.id) ?? this.#startNew(tree, pending).setAttribute("pawl.run.id", tree.runId);
    this.#parents.set(pending.id, span);
    if (this.#parents.size > MAX_OPEN_PARENTS) this.#endEarly(this.#parents.keys().next().value);
    return span;
  }

  /** Ends an open parent early, because a span that never ends is never sent and its children would be orphaned. */
  #endEarly(id: string | undefined): void {
    const span = this.#parents.get(id);
    this.#parents.delete(id);
    span?.setAttribute("pawl.status", "unfinished").end();
  }
}

/** Chooses how to nest spans. A probe span, which is never ended or sent, shows whether the SDK uses Pawl's ids. */
export function nestingFor(tracer: Tracer): Nesting {
  const spanId = "0123456789abcdef";
  const probe = withIds({ spanId }, () => tracer.startSpan("run", {}, ROOT_CONTEXT));
  return probe.spanContext().spanId === spanId ? new ChosenIds(tracer) : new AssignedIds(tracer);
}
