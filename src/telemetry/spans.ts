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
import { type Nesting, nestingFor, type Origin, type Sketch, type Tree } from "./nesting.ts";

export type { Origin, Sketch, Tree };

/** The same in every process, so a span can be the parent of others long before it ends, and wherever it does. */
export function spanId(...parts: (string | number)[]): string {
  return sha256(JSON.stringify(parts)).slice(0, 16);
}

/** Makes spans in any SDK. */
export class Spans {
  readonly #tracer: Tracer;
  readonly #flush: (() => Promise<void>) | undefined;
  #chosen: Nesting | undefined;

  /** Only Pawl's own SDK is Pawl's to flush. */
  constructor(tracer: Tracer, flush?: () => Promise<void>) {
    this.#tracer = tracer;
    this.#flush = flush;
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
    const probe = withIds({ traceId: derived }, () => this.#tracer.startSpan("run", {}, ROOT_CONTEXT));
    const { traceId, traceFlags: flags } = probe.spanContext();
    return { traceId: derived ?? traceId, flags };
  }

  start(tree: Tree, sketch: Sketch): Span {
    return this.#nesting.start(tree, sketch);
  }

  /** The place for a child run, under a span that is started later. */
  originUnder(tree: Tree, sketch: Sketch): Origin {
    return this.#nesting.originUnder(tree, sketch);
  }

  async flush(): Promise<void> {
    this.#chosen?.close();
    await this.#flush?.();
  }

  /** It is chosen on first use, where a fault in the host's SDK is caught. */
  get #nesting(): Nesting {
    this.#chosen ??= nestingFor(this.#tracer);
    return this.#chosen;
  }
}
