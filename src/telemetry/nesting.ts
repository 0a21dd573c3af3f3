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
export interface Sketch {
  id: string;
  parent: string | undefined;
  name: string;
  start: number;
  attributes: Attributes;
}

/** The spans of one run. */
export interface Tree {
  runId: string;
  origin: Origin;
  /** Returns undefined for the run's own span. */
  parentOf(sketch: Sketch): Sketch | undefined;
}

export interface Nesting {
  start(tree: Tree, sketch: Sketch): Span;
  /** Returns the origin for a child run, under a span that may be started later. */
  originUnder(tree: Tree, sketch: Sketch): Origin;
  close(): void;
}

/** Bounds the memory of a worker whose runs end in other processes. */
const MOST_OPEN_PARENTS = 10_000;

function contextOf({ traceId, flags, state }: Origin, parent: string | undefined): Context {
  if (parent === undefined) return ROOT_CONTEXT;
  const traceState = state ? createTraceState(state) : undefined;
  return trace.setSpanContext(ROOT_CONTEXT, { traceId, spanId: parent, traceFlags: flags, traceState, isRemote: true });
}

function startSpan(tracer: Tracer, { name, start, attributes }: Sketch, context: Context): Span {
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

  start({ origin }: Tree, sketch: Sketch): Span {
    const ids = { traceId: origin.traceId, spanId: sketch.id };
    // The SDK would make a new sampling decision for a root span, even though the rest of its trace was dropped.
    if (sketch.parent === undefined && !(origin.flags & TraceFlags.SAMPLED))
      return trace.wrapSpanContext({ ...ids, traceFlags: origin.flags });
    return withIds(ids, () => startSpan(this.#tracer, sketch, contextOf(origin, sketch.parent)));
  }

  originUnder({ origin }: Tree, { id }: Sketch): Origin {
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

  start(tree: Tree, sketch: Sketch): Span {
    const open = this.#parents.get(sketch.id);
    this.#parents.delete(sketch.id);
    return open ? open.updateName(sketch.name).setAttributes(sketch.attributes) : this.#startNew(tree, sketch);
  }

  originUnder(tree: Tree, sketch: Sketch): Origin {
    const { traceId, traceFlags: flags, spanId: parent, traceState } = this.#keepOpen(tree, sketch).spanContext();
    return { traceId, flags, parent, state: traceState?.serialize() };
  }

  close(): void {
    for (const id of [...this.#parents.keys()].reverse()) this.#giveUp(id);
  }

  #startNew(tree: Tree, sketch: Sketch): Span {
    let parent = this.#parents.get(sketch.parent);
    const above = parent ? undefined : tree.parentOf(sketch);
    if (above) parent = this.#keepOpen(tree, above);
    const context = parent ? trace.setSpan(ROOT_CONTEXT, parent) : contextOf(tree.origin, tree.origin.parent);
    return startSpan(this.#tracer, sketch, context);
  }

  #keepOpen(tree: Tree, sketch: Sketch): Span {
    const span = this.#parents.get(sketch.id) ?? this.#startNew(tree, sketch).setAttribute("pawl.run.id", tree.runId);
    this.#parents.set(sketch.id, span);
    if (this.#parents.size > MOST_OPEN_PARENTS) this.#giveUp(this.#parents.keys().next().value);
    return span;
  }

  /** Ends an open parent early, because a span that never ends is never sent and its children would be orphaned. */
  #giveUp(id: string | undefined): void {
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
