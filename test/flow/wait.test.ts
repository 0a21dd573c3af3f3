import { expect, test } from "vitest";
import { until } from "../support/pawl.ts";
import { BROKEN, HOLD, project, startUntil, statuses, step } from "./project.ts";

const ask = (keys = {}, wait = {}) => ({ id: "ask", wait: { signal: "ship", ...wait }, ...keys });

test("a timer is waited out", async () => {
  const { status, steps } = await project([{ id: "nap", wait: "300ms" }, step("after")]).json("run", "w.md");
  expect(status).toBe("completed");
  expect(Date.parse(steps[1].endedAt) - Date.parse(steps[0].startedAt)).toBeGreaterThanOrEqual(290);
});

test("a timer keeps its deadline across a kill and a resume", async () => {
  const box = project([{ id: "nap", wait: "1h" }]);
  const deadline = async () => (await box.json("status")).steps?.[0].waitingFor?.until;
  const running = box.start("run", "w.md");
  const first = await until(deadline);
  await running.kill("SIGKILL");
  await box.run("resume", "--detach");
  expect([(await box.json("status")).status, await deadline()]).toEqual(["waiting", first]);
});

test("a run waits for a signal while other branches finish, and the payload is the step's output", async () => {
  const box = project([ask(), step("aside", "true", { needs: [] }), step("after")]);
  const run = await box.json("run", "w.md");
  expect(statuses(run)).toEqual({ ask: "waiting", aside: "completed", after: "pending" });
  expect((await box.json("resume")).status).toBe("waiting");
  expect((await box.json("signal", run.id, "shop")).error.code).toBe("SIGNAL_UNKNOWN");
  expect((await box.json("signal", run.id, "ship", '{"to": 0}')).steps[0].output).toEqual({ to: 0 });
  expect(box.lines("ran")).toEqual(["aside", "after"]);
});

test("a signal that comes early is kept, and serves one wait", async () => {
  const box = project([step("first", HOLD), ask(), ask({ id: "again" })]);
  const running = await startUntil(box, 1);
  await box.run("signal", (await box.json("status")).id, "ship", "1");
  box.write({ go: "" });
  expect((await running.done).json.steps.slice(1)).toMatchObject([{ output: 1 }, { status: "waiting" }]);
});

test("a timeout fails the step, and a resume waits anew", async () => {
  const box = project([ask({}, { timeout: "50ms" })]);
  const { id, error } = await box.json("run", "w.md");
  expect(error.code).toBe("TIMEOUT");
  expect((await box.json("resume")).error.code).toBe("TIMEOUT");
  expect((await box.json("signal", id, "ship", "2")).output).toBe(2);
});

test("a canceled run keeps a signal for its resume", async () => {
  const box = project([ask()]);
  const { id } = await box.json("run", "w.md");
  await box.run("cancel", id);
  expect((await box.run("signal", id, "ship", "2")).stderr).toContain(`pawl resume ${id}`);
  expect((await box.json("resume")).output).toBe(2);
});

test("a payload that no wait could take is refused, and the run goes on waiting", async () => {
  const box = project([{ id: "kid", uses: "./child.md" }], { child: [ask({ output: { type: "integer" } })] });
  const { id } = await box.json("run", "w.md");
  for (const payload of ['"two"', "1234567890123456789"])
    expect((await box.run("signal", id, "ship", payload)).code).toBe(2);
  expect((await box.json("status")).status).toBe("waiting");
  expect((await box.json("signal", id, "ship", "2")).output).toBe(2);
});

test("a payload that misses the schema fails the step, and a resume waits for another", async () => {
  const box = project([ask({ output: { type: "integer" } }), ask({ id: "again" })]);
  const { id } = await box.json("run", "w.md");
  expect((await box.json("signal", id, "ship", '"two"')).error.code).toBe("VALIDATION_ERROR");
  expect((await box.json("resume")).status).toBe("waiting");
  expect((await box.json("signal", id, "ship", "2")).steps[0].output).toBe(2);
});

test("a failure in another branch gives up the waits, and a resume takes them up again", async () => {
  const box = project([ask(), step("work", BROKEN, { needs: [] })]);
  expect(statuses(await box.json("run", "w.md"))).toEqual({ ask: "pending", work: "failed" });
  box.write({ mended: "" });
  expect(statuses(await box.json("resume"))).toEqual({ ask: "waiting", work: "completed" });
});

test("a parent waits when its children do, and a signal to the root reaches them", async () => {
  const box = project([{ id: "fan", map: { over: [1, 2] }, uses: "./child.md" }], { child: [ask()] });
  const { status, next } = await box.json("run", "w.md");
  expect(status).toBe("waiting");
  expect((await box.sh(`${next} 7`)).stdout).toBe("[7,7]\n");
});
