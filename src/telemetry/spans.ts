import {
  context,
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
import { withIds } from "./ids.ts";
import { type Nesting, nestingFor, type Origin, type PendingSpan, type SpanTree } from "./nesting.ts";

export type { Origin, PendingSpan, SpanTree };

/** Derives a span id that is the same in every process, so a span can be a parent before it ends, wherever it ends. */
export function spanId(...parts: (string | number)[]): string {
  return sha256(JSON.stringify(parts)).slice(0, 16);
}

/** Makes spans in any SDK. */
export class Spans {
  readonly #tracer: Tracer;
  readonly #flush: (() => Promise<void>) | undefined;
  #chosen: Nesting | undefined;

  /** `flush` is given only for Pawl's own SDK, since a host flushes its own. */
  constructor(tracer: Tracer, flush?: () => Promise<void>) {
    this.#tracer = tracer;
    this.#flush = flush;
  }

  /** Returns an origin under the active span or `TRACEPARENT`, or else at the top of a new trace. */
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

  /**
   * Starts a trace. A probe span, which is never ended, gets the sampling decision. With a seed, every process derives
   * the same trace id.
   */
  newOrigin(seed?: string): Origin {
    const derived = seed && sha256(seed).slice(0, 32);
    const probe = withIds({ traceId: derived }, () => this.#tracer.startSpan("run", {}, ROOT_CONTEXT));
    const { traceId, traceFlags: flags } = probe.spanContext();
    return { traceId: derived ?? traceId, flags };
  }

  start(tree: SpanTree, pending: PendingSpan): Span {
    return this.#nesting.start(tree, pending);
  }

  /** Returns the origin for a child run, under a span that may be started later. */
  originUnder(tree: SpanTree, pending: PendingSpan): Origin {
    return this.#nesting.originUnder(tree, pending);
  }

  async flush(): Promise<void> {
    this.#chosen?.close();
    await this.#flush?.();
  }

  /** The nesting is chosen on first use, where an error from the host's SDK is caught. */
  get #nesting(): Nesting {
    this.#chosen ??= nestingFor(this.#tracer);
    return this.#chosen;
  }
}
