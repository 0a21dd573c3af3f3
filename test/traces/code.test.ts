import { createRequire } from "node:module";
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
import { defineWorkflow, idGenerator, open } from "../../src/sdk/index.ts";
import { app, once } from "../api/support.ts";
import { Place } from "../kernel/support.ts";
import { until } from "../support/pawl.ts";
import { outline, startCollector } from "./collector.ts";

/** Registers an SDK as a host program does, and opens Pawl. */
async function host(config: TracerConfig = {}, database = ":memory:") {
  const exporter = new InMemorySpanExporter();
  trace.setGlobalTracerProvider(
    new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)], ...config }),
  );
  context.setGlobalContextManager(new AsyncLocalStorageContextManager());
  const pawl = await open({ database });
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

const SDKS = [
  ["its own ids", {}],
  ["Pawl's idGenerator", { idGenerator }],
] as const;

test.each(SDKS)("with %s, a run nests under the host's span, and the host's spans under a step", async (_, config) => {
  const { pawl, spans, tracer } = await host(config);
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
  const { pawl, spans } = await host({ idGenerator });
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

test.each(SDKS)("with %s, a sampler keeps a trace whole or not at all", async (_, config) => {
  const sampler = new ParentBasedSampler({ root: new TraceIdRatioBasedSampler(0.5) });
  const { pawl, spans } = await host({ ...config, sampler });
  // The chance that all of these are kept, or all dropped, is 2 in 2 ** 40.
  for (let count = 0; count < 40; count++) await pawl.run(child);
  const kept = [...new Set(spans().map(({ traceId }) => traceId))];
  expect(kept.length).toBeGreaterThan(0);
  expect(kept.length).toBeLessThan(40);
  for (const id of kept)
    expect(outline(spans().filter(({ traceId }) => traceId === id))).toEqual([
      "run child",
      "  step each",
      "  step each",
    ]);
});

/** The spans of a run that one Pawl begins under a span of the host's, and another ends. */
async function handedOver(config: TracerConfig) {
  const { database } = new Place();
  const { pawl, spans, tracer } = await host(config, database);
  const main = defineWorkflow({ name: "main" }, async ({ step }) => {
    await step.run({ name: "before" }, () => 1);
    await step.waitForSignal({ signal: "go" });
  });
  tracer.startActiveSpan("request", (span) => {
    pawl.run(main).catch(() => {});
    span.end();
  });
  const { id } = await until(async () => (await pawl.list({ status: "waiting" }))[0]);
  await pawl.close();
  const other = await open({ database, workflows: [main] });
  other.worker();
  await other.signal(id, "go");
  await other.get(id).result();
  await other.close();
  return outline(spans());
}

test("with Pawl's idGenerator, a run that changes processes is one tree", async () => {
  expect(await handedOver({ idGenerator })).toEqual(["request", "  run main", "    step before", "    wait go"]);
});

test("without it, each process sends a span for its own part of the run", async () => {
  expect(await handedOver({})).toEqual([
    "request",
    "  run main",
    "    wait go",
    "  run main (unfinished)",
    "    step before",
  ]);
});

test("without it, the steps of a Markdown run nest too", async () => {
  const sdk = ["api", "sdk-trace-base"].map((name) => createRequire(import.meta.url).resolve(`@opentelemetry/${name}`));
  const { printed } = app(`const [api, sdk] = await Promise.all(${JSON.stringify(sdk)}.map((path) => import(path)));
    const exporter = new sdk.InMemorySpanExporter();
    const spanProcessors = [new sdk.SimpleSpanProcessor(exporter)];
    api.trace.setGlobalTracerProvider(new sdk.BasicTracerProvider({ spanProcessors }));
    const pawl = await open({ database: ":memory:" });
    await pawl.run(defineWorkflow({ name: "main" }, ({ step }) => command(step, { name: "say", run: "true" })));
    print(exporter.getFinishedSpans().map((span) => ({
      name: span.name, attributes: span.attributes, parent: span.parentSpanContext?.spanId,
      traceId: span.spanContext().traceId, id: span.spanContext().spanId,
    })));`);
  expect(outline(await printed())).toEqual([
    "run main",
    "  child say",
    "    run say",
    "      step say",
    "        unit say",
  ]);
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
