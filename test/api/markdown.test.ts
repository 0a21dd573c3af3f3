import { expect, test } from "vitest";
import { until, workflow } from "../support/pawl.ts";
import { reaches, startWorker } from "../workers/workers.ts";
import { app, once } from "./support.ts";

const files = {
  "greet.md": workflow({
    params: { who: { type: "string", default: "world" } },
    steps: [{ id: "say", run: 'echo "$PAWL_PARAM_who" >> said; echo "Hello, $PAWL_PARAM_who"' }],
  }),
  "other.md": workflow({ steps: [{ id: "say", run: "echo other" }] }),
};

test("a script runs a file, and exits with nothing closed", async () => {
  const { start } = app(
    `const pawl = await open({ database: "app.db" });
    const byUrl = markdown(new URL("greet.md", import.meta.url));
    print([await pawl.run(markdown("greet.md")), await pawl.run(byUrl, { who: "you" })]);`,
    files,
  );
  expect(await start().done).toMatchObject({ code: 0, stdout: '["Hello, world","Hello, you"]\n', stderr: "" });
});

test("a worker in another process runs the plan as it was when the run started", async () => {
  const { box, printed } = app(
    `const [greet, other] = [markdown("greet.md"), markdown("other.md")];
    const pawl = await open({ database: "app.db", workflows: [greet, other] });
    const ids = process.argv.slice(2);
    if (ids.length === 0) {
      const options = { idempotencyKey: "same" };
      print([(await pawl.start(greet, { who: "queue" }, options)).id, (await pawl.start(other, {}, options)).id]);
    } else {
      pawl.worker();
      print(await Promise.all(ids.map((id) => pawl.get(id).result())));
      await pawl.close();
    }`,
    files,
  );
  const ids = await printed();
  box.write({ "greet.md": "gone" });
  expect(await printed(...ids)).toEqual(["Hello, queue", "other"]);
});

test("a file is a child of code, and a replay neither reads nor runs it again", async () => {
  const { box, start, printed } = app(
    once(`const said = await step.runWorkflow(markdown("greet.md"), { who: "child" });
      await command(step, { name: "hold", run: "touch held; until [ -e go ]; do sleep 0.02; done" });
      return said;`),
    files,
  );
  const first = start();
  await until(() => box.exists("held"));
  await first.kill("SIGKILL");
  box.write({ "greet.md": "gone", go: "" });
  expect([await printed(), box.lines("said")]).toEqual(["Hello, child", ["child"]]);
});

test("a bad file and bad params are refused with nothing stored", async () => {
  const { printed } = app(
    `const pawl = await open({ database: "app.db" });
    const starts = [["none.md"], ["bad.md"], ["greet.md", { who: 1 }], ["greet.md", { whom: "x" }], ["greet.md", "x"]];
    const errors = await Promise.all(starts.map(([file, params]) => pawl.run(markdown(file), params).catch(refusal)));
    print({ errors, runs: await pawl.list() });`,
    { ...files, "bad.md": workflow({ steps: [{ id: "a", rnu: "true" }] }) },
  );
  expect(await printed()).toEqual({
    runs: [],
    errors: [
      { code: "NOT_FOUND", message: expect.stringContaining("none.md") },
      { code: "WORKFLOW_INVALID", message: expect.stringMatching(/^bad\.md:\d+:\d+: .*rnu/m) },
      { code: "PARAMS_INVALID", message: expect.stringContaining("params.who") },
      { code: "PARAMS_INVALID", message: expect.stringContaining("whom") },
      { code: "PARAMS_INVALID", message: "Params must be an object" },
    ],
  });
});

test("a file takes signals, and its queued map is served by a worker that lists markdownRuns", async () => {
  const steps = [
    { id: "ask", wait: { signal: "items" } },
    { id: "each", map: { over: "steps.ask.output", queue: "default" }, run: 'echo "got $PAWL_ITEM"' },
  ];
  const { printed } = app(
    `const spread = markdown("spread.md");
    const pawl = await open({ database: "app.db", workflows: [spread, markdownRuns] });
    pawl.worker();
    const handle = await pawl.start(spread);
    await handle.signal("items", ["a", "b"]);
    print(await handle.result());
    await pawl.close();`,
    { "spread.md": workflow({ steps }) },
  );
  expect(await printed()).toEqual(["got a", "got b"]);
});

test("a schedule starts a file", async () => {
  const { printed } = app(
    `import { openTest } from "pawl/testing";
    const greet = markdown("greet.md");
    const { pawl, clock, close } = await openTest({ workflows: [greet], now: new Date("2030-01-01T00:30:00Z") });
    await pawl.schedule(greet, { who: "tick" }, { cron: "0 * * * *", timezone: "UTC" });
    await clock.advance("31m");
    const [{ id }] = await pawl.list();
    print(await pawl.get(id).result().catch(refusal));
    await close();`,
    files,
  );
  expect(await printed()).toBe("Hello, tick");
});

test("the commands know such a run's steps, gates and budget", async () => {
  const steps = [
    { id: "each", map: { over: "params.items" }, run: 'echo "$PAWL_ITEM"' },
    { id: "ship", run: "echo shipped", gate: { human: true } },
  ];
  const { box, printed } = app(
    `const ship = markdown("ship.md");
    const pawl = await open({ database: process.env.PAWL_HOME + "/pawl.db", workflows: [ship] });
    print((await pawl.start(ship, { items: ["a", "b"] })).id);`,
    {
      "ship.md": workflow({ params: { items: { type: "array" } }, budget: { max_units: 2 }, steps }),
      "jobs.mjs": 'import { markdown } from "pawl/agents"; export default markdown("ship.md");',
    },
  );
  await startWorker(box, "jobs.mjs");
  const id = await printed();
  const spent = await reaches(box, id, "failed");
  expect(spent.steps).toMatchObject([{ id: "each", output: ["a", "b"] }, { id: "ship" }]);
  expect(await box.json("resume", id, "--max-units", "5")).toMatchObject({ status: "waiting" });
  await box.run("approve", id);
  expect((await reaches(box, id, "completed")).output).toBe("shipped");
});
