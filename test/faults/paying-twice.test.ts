import { expect, test } from "vitest";
import {
  awaits,
  BROKEN,
  fromRun,
  HOLD,
  numbers,
  project,
  startUntil,
  step,
  useAgent,
  useModel,
} from "../flow/project.ts";
import { until } from "../support/pawl.ts";

test("after one of 100 items fails, resume runs that one and those that never started", async () => {
  const script = `sleep 0.0$((PAWL_ITEM * 7 % 5)); [ $PAWL_ITEM != 40 ] || ${BROKEN}; echo $PAWL_ITEM`;
  const box = project([step("each", script, { map: { over: numbers(100), concurrency: 8 } })]);
  expect((await box.json("run", "w.md")).steps[0].failures).toMatchObject([{ index: 40, item: "40" }]);
  box.write({ mended: "" });
  expect((await box.json("resume")).output).toEqual(numbers(100).map(String));
  expect(box.lines("ran").sort()).toEqual([...numbers(100), 40].map((item) => `each:${item}`).sort());
});

test("a gate with each that rejects 1 item of 20 costs 21 executions", async () => {
  const gate = { each: true, max_loops: 2, run: `[ $PAWL_ITEM != 7 ] || ${fromRun(2)}` };
  const box = project([step("each", "echo $PAWL_ITEM", { map: { over: numbers(20) }, gate })]);
  expect((await box.json("run", "w.md")).output).toEqual(numbers(20).map(String));
  expect(box.lines("ran").slice(20)).toEqual(["each:7"]);
});

test.each(["while it still runs", "after it has ended"])(
  "a command that outlives the engine is adopted %s",
  async (when) => {
    const box = project([step("deploy", `echo before; ${HOLD}; echo after`)]);
    await (await startUntil(box, 1)).kill("SIGKILL");
    if (when === "after it has ended") {
      box.write({ go: "" });
      await until(() => box.processes().length === 0);
    }
    // A resume that had to wait for a lease would be refused.
    const resumed = box.start("resume", "--json");
    await until(() => resumed.stderr.includes("deploy"));
    box.write({ go: "" });
    expect((await resumed.done).json).toMatchObject({ output: "before\nafter", usage: { units: 1 } });
    expect(box.lines("ran")).toEqual(["deploy"]);
  },
);

test("a kill in a gate's second try repeats neither the first try nor its check", async () => {
  const gate = { max_loops: 3, run: `echo check >> ran; ${fromRun(2)}` };
  const box = project([step("fix", `if ${fromRun(2)}; then ${HOLD}; echo second; fi`, { gate })]);
  await (await startUntil(box, 3)).kill("SIGKILL");
  box.write({ go: "" });
  expect(await box.json("resume")).toMatchObject({ status: "completed", output: "second" });
  expect(box.lines("ran")).toEqual(["fix", "check", "fix", "check"]);
});

test.each(["while it is open", "after its answer"])(
  "a model call that outlives the engine is adopted %s",
  async (when) => {
    const box = project([{ id: "ask", map: { over: numbers(4) } }], {}, "## ask\n\nDescribe it.\n");
    const { requests } = await useModel(box, async ({ text }) => {
      await until(() => box.exists("go"));
      return `reply ${/index (\d)/.exec(text)?.[1]}`;
    });
    const running = box.start("run", "w.md");
    await until(() => requests.length === 4);
    await running.kill("SIGKILL");
    if (when === "after its answer") {
      box.write({ go: "" });
      await Promise.all(requests.map(({ closed }) => closed));
    }
    const resumed = box.start("resume", "--json");
    if (when === "while it is open") await until(() => resumed.stderr.includes("Adopted its call"));
    box.write({ go: "" });
    expect((await resumed.done).json).toMatchObject({
      output: numbers(4).map((index) => `reply ${index}`),
      usage: { units: 4, tokens: 60 },
    });
    expect(requests).toHaveLength(4);
  },
);

test("an agent that outlives the engine is adopted, and so is its judge", async () => {
  const box = project([{ id: "work" }], {}, "## work\n\nDo it.\n\n### gate\n\nIt is done.\n");
  const judge = `echo judge >> ran; ${awaits("verdict")}; finish '{\\"complete\\":true}'`;
  useAgent(box, `if [ -e ran ]; then ${judge}; else echo work >> ran; ${HOLD}; finish done; fi`);
  await (await startUntil(box, 1)).kill("SIGKILL");
  box.write({ go: "" });
  const resumed = box.start("resume");
  await until(() => box.lines("ran").length === 2);
  await resumed.kill("SIGKILL");
  box.write({ verdict: "" });
  expect([(await box.json("resume")).output, box.lines("ran")]).toEqual(["done", ["work", "judge"]]);
});

test("a kill does not give a unit its retries anew", async () => {
  const box = project([step("flaky", `if ${fromRun(2)}; then ${HOLD}; fi; false`, { retry: { max: 1 } })]);
  await (await startUntil(box, 2)).kill("SIGKILL");
  box.write({ go: "" });
  expect(await box.json("resume")).toMatchObject({ status: "failed", usage: { units: 2 } });
  expect(box.lines("ran")).toHaveLength(2);
});

test("items in flight when one fails and the engine is killed are kept", async () => {
  const script = `if [ $PAWL_ITEM = 0 ]; then ${awaits("both")}; ${BROKEN}; else touch both; ${HOLD}; fi`;
  const box = project([step("each", script, { map: { over: [0, 1, 2], concurrency: 2 } })]);
  const running = await startUntil(box, 2);
  await until(async () => (await box.json("status")).steps[0].failures);
  await running.kill("SIGKILL");
  box.write({ go: "", mended: "" });
  expect((await box.json("resume")).status).toBe("completed");
  expect(box.lines("ran").sort()).toEqual(["each:0", "each:0", "each:1", "each:2"]);
});

test("of several resumes at once, one drives the run", async () => {
  const box = project([step("first", BROKEN), step("second", HOLD)]);
  await box.run("run", "w.md");
  box.write({ mended: "" });
  const codes: unknown[] = [];
  const resumes = numbers(3).map(async () => codes.push((await box.run("resume")).code));
  await until(() => codes.length === 2);
  box.write({ go: "" });
  await Promise.all(resumes);
  expect([codes, box.lines("ran")]).toEqual([
    [2, 2, 0],
    ["first", "first", "second"],
  ]);
});

test("resuming a completed run gives its output and runs nothing", async () => {
  const box = project([step("work"), step("tidy", "true", { if: "always" })]);
  const run = await box.json("run", "w.md");
  expect(await box.json("resume")).toEqual(run);
  expect(box.lines("ran")).toEqual(["work", "tidy"]);
});
