import { expect, onTestFinished, test } from "vitest";
import { startModelServer } from "../support/model-server.ts";
import { sandbox, until, workflow } from "../support/pawl.ts";
import { reaches, startWorker, submit } from "../workers/workers.ts";
import { outline, startCollector } from "./collector.ts";

async function traced(steps: object[], files: Record<string, string> = {}, body = "") {
  const collector = await startCollector();
  const box = sandbox({ "w.md": workflow({ steps }, body), ...files });
  Object.assign(box.env, collector.env);
  return { box, ...collector };
}

const HOLD = "echo $TRACEPARENT > held; until [ -e go ]; do sleep 0.02; done";

test("a run with a child is one trace, under TRACEPARENT, across a SIGKILL and a park", async () => {
  const { box, spans, named } = await traced(
    [
      { id: "first", run: "true" },
      { id: "inner", uses: "./child.md" },
      { id: "pause", wait: { signal: "on" } },
    ],
    { "child.md": workflow({ steps: [{ id: "slow", run: HOLD }] }) },
  );
  const [traceId, caller] = ["ab".repeat(16), "cd".repeat(8)];
  const first = box.spawn(["pawl", "run", "w.md"], { env: { TRACEPARENT: `00-${traceId}-${caller}-01` } });
  await until(() => box.lines("held").length > 0 && named("step first"));
  await first.kill("SIGKILL");
  const killedAt = BigInt(Date.now()) * 1_000_000n;
  const id = named("step first").attributes["pawl.run.id"] as string;
  box.write({ go: "" });
  expect(await box.json("resume", id)).toMatchObject({ status: "waiting" });
  await box.run("signal", id, "on");
  await reaches(box, id, "completed");
  await until(() => named("run w"));
  expect(outline(spans, caller)).toEqual([
    "run w",
    "  step first",
    "    unit first",
    "  step inner",
    "    child inner",
    "      run child",
    "        step slow",
    "          unit slow",
    "  step pause",
    "    wait pause",
  ]);
  expect(box.lines("held")).toEqual([`00-${traceId}-${named("unit slow").id}-01`]);
  expect(named("child inner").start).toBeLessThan(killedAt);
});

test("attempts, gates and models are told of, and no prompt, result, item or message is", async () => {
  const server = await startModelServer(() => ({ text: "private reply" }));
  onTestFinished(() => server.close());
  const engines = { local: { kind: "llm", endpoint: server.openai, model: "m", prices: { input: 1, output: 2 } } };
  const { box, spans, named, requests } = await traced(
    [
      { id: "ask", gate: { run: "echo private feedback; [ -e seen ] || ! touch seen", max_loops: 2 } },
      {
        id: "each",
        map: { over: ["private item"] },
        run: "echo private tail; [ $PAWL_ATTEMPT = 2 ]",
        retry: { max: 1 },
      },
    ],
    { "pawl.yaml": JSON.stringify({ engines, defaults: { engine: "local" } }) },
    "## ask\n\nA private prompt.\n",
  );
  expect(await box.json("run", "w.md")).toMatchObject({ status: "completed" });
  expect(outline(spans)).toEqual([
    "run w",
    "  step ask",
    ...["chat m", "chat m", "check ask", "check ask"].map((name) => `    ${name}`),
    "  step each",
    "    unit each",
    "    unit each (retrying)",
  ]);
  expect(named("chat m").attributes).toMatchObject({
    "gen_ai.operation.name": "chat",
    "gen_ai.provider.name": "openai",
    "gen_ai.request.model": "m",
    "pawl.usage.cost_usd": 0.00002,
    "pawl.unit.name": "ask",
  });
  expect(spans.flatMap(({ attributes }) => attributes["pawl.gate.passed"] ?? [])).toEqual([false, true]);
  expect(named("step ask").events).toEqual(["pawl.gate.rejected"]);
  expect(named("unit each")).toMatchObject({
    isError: true,
    attributes: { "error.type": "NON_ZERO_EXIT", "pawl.attempt": 1, "pawl.item.index": 0 },
  });
  expect(requests.map(({ body }) => body).join()).not.toContain("private");
  for (const { parent, start, end } of spans) {
    const above = spans.find(({ id }) => id === parent) ?? { start, end };
    expect(above.start <= start && end <= above.end).toBe(true);
  }
});

test("a resume after a failure adds a span for the run, and none for the steps that stand", async () => {
  const { box, spans } = await traced([
    { id: "sound", run: "true" },
    { id: "broken", run: "[ -e mended ]" },
  ]);
  const { id } = await box.json("run", "w.md");
  box.write({ mended: "" });
  await box.run("resume", id);
  expect(outline(spans)).toEqual([
    "run w",
    "  step broken",
    "    unit broken",
    "run w (failed)",
    "  step broken (failed)",
    "    unit broken (failed)",
    "  step sound",
    "    unit sound",
  ]);
});

test("a cancel ends the open spans once, whether the run is at work or parked", async () => {
  const { box, spans } = await traced([{ id: "slow", run: HOLD }], {
    "parks.md": workflow({ steps: [{ id: "nap", wait: { signal: "never" } }] }),
  });
  const running = box.start("run", "w.md");
  await until(() => box.exists("held"));
  await box.run("cancel", (await box.json("list"))[0].id);
  await running.done;
  expect(outline(spans.splice(0))).toEqual([
    "run w (canceled)",
    "  step slow (unfinished)",
    "    unit slow (unfinished)",
  ]);
  await box.run("cancel", (await box.json("run", "parks.md")).id);
  expect(outline(spans)).toEqual(["run parks (canceled)", "  step nap (unfinished)", "    wait nap (unfinished)"]);
});

test("two workers make one trace of a run that was started without tracing", async () => {
  const { box, spans, named } = await traced([{ id: "each", map: { over: [1, 2], queue: "items" }, run: "true" }]);
  box.env.OTEL_SDK_DISABLED = "true";
  await submit(box);
  delete box.env.OTEL_SDK_DISABLED;
  const workers = await Promise.all([startWorker(box), startWorker(box, "--queue", "items")]);
  await until(() => workers[0].stderr.includes("completed"));
  await Promise.all(workers.map((worker) => worker.kill("SIGTERM")));
  const item = ["    child each", "      run w", "        step each", "          unit each"];
  expect(outline(spans)).toEqual(["run w", "  step each", ...item, ...item]);
  expect(named("unit each").resource["service.name"]).toBe("pawl");
});
