import { context, propagation, trace } from "@opentelemetry/api";
import { AsyncLocalStorageContextManager } from "@opentelemetry/context-async-hooks";
import {
  BasicTracerProvider,
  InMemorySpanExporter,
  ParentBasedSampler,
  SimpleSpanProcessor,
  TraceIdRatioBasedSampler,
  type TracerConfig,
} from "@opentelemetry/sdk-trace-base";
import { expect, onTestFinished, test, vi } from "vitest";
import { defineWorkflow, open } from "../../src/sdk/index.ts";
import { app, once } from "../api/support.ts";
import { until } from "../support/pawl.ts";
import { outline, startCollector } from "./collector.ts";

/** Registers an SDK as a host program does, and opens Pawl. */
async function host(config: TracerConfig = {}) {
  const exporter = new InMemorySpanExporter();
  trace.setGlobalTracerProvider(
    new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)], ...config }),
  );
  context.setGlobalContextManager(new AsyncLocalStorageContextManager());
  const pawl = await open({ database: ":memory:" });
  onTestFinished(async () => {
    await pawl.close();
    for (const api of [trace, context, propagation]) api.disable();
  });
  const spans = () =>
    exporter.getFinishedSpans().map((span) => ({
      ...{ name: span.name, attributes: span.attributes, parent: span.parentSpanContext?.spanId },
      ...{ traceId: span.spanContext().traceId, id: span.spanContext().spanId },
    }));
  return { pawl, spans, tracer: trace.getTracer("host") };
}

const child = defineWorkflow({ name: "child" }, ({ step }) => step.map({ name: "each" }, [1, 2], (item) => item));

test("a run nests under the host's span, and the host's spans under a step", async () => {
  const { pawl, spans, tracer } = await host();
  const main = defineWorkflow({ name: "main" }, async ({ step }) => {
    await step.run({ name: "flaky", retryPolicy: { initialInterval: 1 } }, async ({ attempt }) => {
      if (attempt === 1) throw new TypeError("private");
      await null;
      trace.getActiveSpan()?.setAttribute("mine", true);
      tracer.startSpan("query").end();
    });
    await step.sleep("nap", 1);
    await step.transaction("write", () => tracer.startSpan("insert").end());
    await step.runWorkflow(child);
  });
  await tracer.startActiveSpan("request", (span) => pawl.run(main).finally(() => span.end()));
  expect(outline(spans())).toEqual([
    "request",
    "  run main",
    "    child child",
    "      run child",
    "        step each",
    "        step each",
    "    sleep nap",
    "    step flaky",
    "      query",
    "    step flaky (retrying)",
    "    step write",
    "      insert",
  ]);
  expect(spans().filter(({ name }) => name === "step flaky")).toMatchObject([
    { attributes: { "pawl.attempt": 1, "error.type": "TypeError" } },
    { attributes: { "pawl.attempt": 2, mine: true } },
  ]);
});

test("a wait that outlasts a cancel has a span before and after it", async () => {
  const { pawl, spans } = await host();
  const main = defineWorkflow({ name: "main" }, ({ step }) => step.waitForSignal({ signal: "go" }));
  const canceled = pawl.run(main).catch(() => {});
  const handle = pawl.get((await until(async () => (await pawl.list({ status: "waiting" }))[0])).id);
  await handle.cancel();
  await canceled;
  await handle.resume();
  await handle.signal("go");
  await handle.result();
  await pawl.close();
  expect(outline(spans())).toEqual(["run main", "  wait go", "run main (canceled)", "  wait go (unfinished)"]);
});

test("a sampler keeps a trace whole or not at all", async () => {
  let next = 0;
  // The sampler goes by the trace's id, so these are kept and dropped in turn.
  const generateTraceId = () => (next++ % 2 ? "0" : "f").repeat(8) + "0".repeat(16) + `${next}`.padStart(8, "0");
  const { pawl, spans } = await host({
    sampler: new ParentBasedSampler({ root: new TraceIdRatioBasedSampler(0.5) }),
    idGenerator: { generateTraceId, generateSpanId: () => "1".repeat(16) },
  });
  await pawl.run(child);
  expect(spans()).toEqual([]);
  await pawl.run(child);
  expect(outline(spans())).toEqual(["run child", "  step each", "  step each"]);
});

test("a processor that throws costs a run nothing", async () => {
  const told = vi.spyOn(console, "error").mockImplementation(() => {});
  onTestFinished(() => told.mockRestore());
  const onEnd = () => expect.unreachable();
  const { pawl } = await host({ spanProcessors: [{ onStart() {}, onEnd } as never] });
  expect(await pawl.run(child)).toEqual([1, 2]);
  expect(told).toHaveBeenCalled();
});

test("a script with no SDK follows the variables, even if it never closes Pawl", async () => {
  const { env, spans } = await startCollector();
  const { box, printed } = app(once(`return command(step, { name: "say", run: "echo $TRACEPARENT" });`));
  Object.assign(box.env, env);
  const told = await printed();
  expect(outline(spans)).toEqual(["run main", "  child say", "    run say", "      step say", "        unit say"]);
  expect(told).toBe(`00-${spans[0]?.traceId}-${spans[0]?.id}-01`);
});
