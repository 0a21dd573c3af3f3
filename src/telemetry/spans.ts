import {
  type Attributes,
  context,
  createTraceState,
  defaultTextMapGetter,
  isSpanContextValid,
  ROOT_CONTEXT,
  type Span,
  type Tracer,
  trace,
} from "@opentelemetry/api";
import { W3CTraceContextPropagator } from "@opentelemetry/core";
import { sha256 } from "../base/json.ts";
import type { Environment } from "../project/home.ts";

/** A place in a trace. A run keeps its own as the label `trace`, so that every process puts its spans in the same one. */
export type Origin = { traceId: string; flags: number; parent?: string; state?: string };

export interface Sketch {
  id: string;
  parent: string | undefined;
  name: string;
  start: number;

  attributes: Attributes;
}

/** What only Pawl's own SDK offers. */
interface Extras {
  flush?(): Promise<void>;
  /** The id of the next trace. */
  suggest?(traceId: string | undefined): void;
}

/** The same in every process, so a span can be the parent of others long before it ends, and wherever it does. */
export function spanId(...parts: (string | number)[]): string {
  return sha256(JSON.stringify(parts)).slice(0, 16);
}

/** Makes spans with ids of Pawl's choosing, in any SDK. */
export class Spans {
  readonly #tracer: Tracer;
  readonly #extras: Extras;

  constructor(tracer: Tracer, extras: Extras = {}) {
    this.#tracer = tracer;
    this.#extras = extras;
  }

  /** Under the active span or `TRACEPARENT`, or else at the top of a new trace. */
  originHere(env: Environment): Origin {
    const carrier = { traceparent: env.TRACEPARENT?.trim(), tracestate: env.TRACESTATE };
    const inherited = new W3CTraceContextPropagator().extract(ROOT_CONTEXT, carrier, defaultTextMapGetter);
    const caller = [context.active(), inherited]
      .map(trace.getSpanContext)
      .find((found) => found && isSpanContextValid(found));
    if (!caller) return this.newOrigin();
    const { traceId, traceFlags: flags, spanId: parent, traceState } = caller;
    return { traceId, flags, parent, state: traceState?.serialize() };
  }

  /** A span that is never ended learns the sampler's verdict. With a seed, every process names the same trace. */
  newOrigin(seed?: string): Origin {
    const derived = seed && sha256(seed).slice(0, 32);
    this.#extras.suggest?.(derived);
    const { traceId, traceFlags: flags } = this.#tracer.startSpan("run", {}, ROOT_CONTEXT).spanContext();
    return { traceId: derived ?? traceId, flags };
  }

  start({ traceId, flags, state }: Origin, { id, parent, name, start, attributes }: Sketch): Span {
    const traceState = state ? createTraceState(state) : undefined;
    const above = { traceId, spanId: parent ?? id, traceFlags: flags, traceState, isRemote: true };
    const options = { attributes, startTime: new Date(start) };
    const span = this.#tracer.startSpan(name, options, trace.setSpanContext(ROOT_CONTEXT, above));
    // The API cannot give a span its id, nor a root its trace. So a root starts under itself, and both are set afterwards.
    Reflect.set(span.spanContext(), "spanId", id);
    if (parent === undefined)
      for (const field of ["parentSpanContext", "parentSpanId"]) Reflect.set(span, field, undefined);
    return span;
  }

  async flush(): Promise<void> {
    await this.#extras.flush?.();
  }
}
