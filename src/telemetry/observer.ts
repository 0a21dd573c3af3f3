import { context, type Span, trace } from "@opentelemetry/api";
import type { JsonObject } from "../base/json.ts";
import { type Change, isStopped, type Kernel, type Observer, type Run, type RunEvent } from "../kernel/index.ts";
import type { Environment } from "../project/home.ts";
import { RunTrace } from "./run-trace.ts";
import type { Sink } from "./settings.ts";
import { Spans } from "./spans.ts";
import { attemptKey, attemptSpans } from "./units.ts";

export async function observe(sink: Sink, env: Environment, kernel: Kernel): Promise<Observer | undefined> {
  const spans = sink === "host" ? new Spans(trace.getTracer("pawl")) : (await import("./otlp.ts")).ownSpans(env);
  return spans && new TraceObserver(spans, env, kernel);
}

/** Catches errors, because a fault in a host's sampler or processor must not affect a run. */
function safely<Result>(work: () => Result): Result | undefined {
  try {
    return work();
  } catch (error) {
    return reportLoss(error);
  }
}

function reportLoss(error: unknown): undefined {
  console.error("pawl: A trace span could not be recorded:", error);
}

/** Sends each span from the process that commits its end, so a replay sends none and no span is sent twice. */
class TraceObserver implements Observer {
  readonly #spans: Spans;
  readonly #env: Environment;
  readonly #kernel: Kernel;
  /** The traces of the runs that this process holds. */
  readonly #traces = new Map<string, RunTrace>();
  readonly #reading = new Set<Promise<void>>();

  constructor(spans: Spans, env: Environment, kernel: Kernel) {
    this.#spans = spans;
    this.#env = env;
    this.#kernel = kernel;
  }

  async labels(from?: { run: Run; step: string }): Promise<JsonObject> {
    const origin = safely(() =>
      from
        ? this.#traces.get(from.run.id)?.originUnder(from.step, this.#kernel.clock.now())
        : this.#spans.originHere(this.#env),
    );
    return origin ? { trace: origin } : {};
  }

  async claimed(run: Run): Promise<(event: RunEvent) => void> {
    const held = safely(() => new RunTrace(this.#spans, run));
    if (held) this.#traces.set(run.id, held);
    return (event) => held?.replay(event);
  }

  around<Result>(run: Run, step: string, attempt: number, work: () => Result): Result {
    const span = safely(() => this.#traces.get(run.id)?.begin(step, attempt, this.#kernel.clock.now()));
    return span ? within(span, attemptKey(run.id, step), work) : work();
  }

  committed(changes: Change[]): void {
    for (const { before, run, events } of changes) {
      const held = this.#traces.get(run.id);
      const hasEnded = this.#isOver(run) && !(before && this.#isOver(before));
      for (const event of events) safely(() => held?.record(event));
      // The owner of a canceled run may not have seen the event that says so.
      if (hasEnded && held) safely(() => held.end(run, this.#traces.get(run.parent ?? "")?.spanOver(run.id)));
      else if (hasEnded) this.#endUnheld({ ...run });
      if (hasEnded || run.owner === null || run.epoch > Number(held?.epoch)) this.#traces.delete(run.id);
    }
  }

  async close(): Promise<void> {
    await Promise.all(this.#reading);
    await this.#spans.flush().catch(reportLoss);
  }

  /**
   * A canceled run that is still held is left to its owner, which has the open spans and may be the only one tracing.
   */
  #isOver(run: Run): boolean {
    return isStopped(run.status) && !this.#kernel.isHeld(run);
  }

  #endUnheld(run: Run): void {
    const read = async (): Promise<void> => {
      const unheld = new RunTrace(this.#spans, run);
      for await (const page of this.#kernel.events(run.id))
        for (const event of page)
          if (event.seq < Number(run.outcome)) unheld.replay(event);
          else if (event.seq === run.outcome) unheld.record(event);
      unheld.end(run);
    };
    // Ignore read errors here, since writers report an outage.
    const reading = read()
      .catch(() => {})
      .finally(() => this.#reading.delete(reading));
    this.#reading.add(reading);
  }
}

/** Makes the span the active one for the host's code, and lets a unit find it. */
function within<Result>(span: Span, key: string, work: () => Result): Result {
  const spans = attemptSpans();
  const forget = (): unknown => spans.get(key) === span && spans.delete(key);
  spans.set(key, span);
  const result = context.with(trace.setSpan(context.active(), span), work);
  Promise.resolve(result).then(forget, forget);
  return result;
}
