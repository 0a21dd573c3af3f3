import { expect, test } from "vitest";
import { outcome } from "../people/support.ts";
import { until } from "../support/pawl.ts";
import { BROKEN, HOLD, inGit, project, source, startUntil, step } from "./project.ts";

/** Gives another name each time that it starts, which its cleanup reads back. */
const service = (id: string, keys = {}) =>
  step(id, `echo ${id}-$(grep -cx ${id} ran)`, {
    cleanup: `echo "stop $(node -p 'require(process.env.PAWL_CONTEXT).output')" >> ran`,
    ...keys,
  });
const uses = (id: string, script: string) =>
  step(id, `${script}; echo "$DB"`, { env: { DB: { from: "steps.db.output" } } });
const ran = (box: ReturnType<typeof project>) => box.lines("ran").join(", ");
const DOWN = step("down", `echo "$(node -p 'require(process.env.PAWL_CONTEXT).error.code') $DB" >> ran`, {
  if: "always",
  env: { DB: { from: "steps.db.output" } },
});

test("cleanups run last and in reverse at every stop, and a resume gives what is left the new output", async () => {
  const group = { id: "group", steps: [uses("inner", "true"), uses("test", BROKEN)] };
  const steps = [
    service("db"),
    service("api"),
    uses("seed", "true"),
    group,
    service("never"),
    step("logs", "true", { if: "failed" }),
  ];
  const box = inGit(project(steps));
  expect((await box.json("run", "w.md")).status).toBe("failed");
  expect(ran(box)).toBe("db, api, seed, inner, test, logs, stop api-1, stop db-1");
  box.write({ ran: "db\napi\n", mended: "" });
  const { steps: ended } = await box.json("resume");
  expect(ran(box)).toBe("db, api, db, api, test, never, stop never-1, stop api-2, stop db-2");
  expect(ended.map(({ output }: any) => output)).toEqual(["db-2", "api-2", "db-1", "db-2", "never-1", null]);
});

test("a step that failed is cleaned up too, and one that only waits or was killed is not", async () => {
  const box = project([
    service("db"),
    { id: "ask", ask: "Go?" },
    step("hold", HOLD),
    step("bad", "false", { cleanup: "echo undo >> ran" }),
  ]);
  const { id } = await box.json("run", "w.md");
  const answering = box.start("answer", id, "yes");
  await until(() => box.lines("ran").includes("hold"));
  await answering.kill("SIGKILL");
  box.write({ go: "" });
  await box.run("resume");
  expect(ran(box)).toBe("db, hold, bad, undo, stop db-1");
});

test("a cleanup that fails fails the run, holds back no other, and alone is done again", async () => {
  const box = project([service("db"), step("api", "true", { cleanup: BROKEN }), step("test")]);
  expect((await box.json("run", "w.md")).error.message).toContain("The cleanup of step api");
  box.write({ mended: "" });
  expect(await outcome(box, "resume")).toMatchObject({ code: 0, output: "test" });
  expect(ran(box)).toBe("db, api, test, stop db-1");
});

test("after a kill during a cleanup, a resume lets it finish before the step starts again", async () => {
  const db = step("db", "true", { cleanup: `echo stopping >> ran; ${HOLD}; echo stopped >> ran` });
  const box = project([db, step("test", BROKEN)]);
  await (await startUntil(box, 3)).kill("SIGKILL");
  box.write({ mended: "" });
  const resuming = box.start("resume", "--json");
  box.write({ go: "" });
  expect((await resuming.done).json.status).toBe("completed");
  expect(ran(box)).toBe("db, test, stopping, stopped, db, test, stopping, stopped");
});

test("a rerun runs a step with cleanup again, and that alone makes no later step run", async () => {
  const plan = (last: string) => [service("db"), step("build", "echo built > out"), step("test", `cat out # ${last}`)];
  const box = inGit(project(plan("old")));
  await box.run("run", "w.md");
  box.write({ "w.md": source(plan("new")) });
  expect((await box.json("rerun", "--yes")).output).toBe("built");
  expect(ran(box)).toBe("db, build, test, stop db-1, db, test, stop db-2");
});

test("a cancel runs `if: always` and the cleanups once, children first, and a resume starts anew", async () => {
  const group = { id: "group", steps: [service("api"), uses("work", HOLD)] };
  const box = inGit(
    project([service("db"), group, step("sorry", "true", { if: "failed" }), { ...DOWN, run: `${DOWN.run} || true` }]),
  );
  const running = await startUntil(box, 3);
  const { id } = await box.json("status");
  expect(await outcome(box, "cancel", id)).toMatchObject({
    code: 0,
    status: "canceled",
    teardown: { status: "completed" },
  });
  await running.done;
  await box.run("cancel", id);
  expect(ran(box)).toBe("db, api, work, stop api-1, down, CANCELED db-1, stop db-1");
  box.write({ go: "" });
  expect(await outcome(box, "resume")).toMatchObject({ code: 0, id, output: "db-2" });
});

test("a cleanup at a cancel finds the server that its step left, and what it leaves is ended", async () => {
  const server = step("up", "sleep 600 >/dev/null 2>&1 & echo $! > pid", {
    cleanup: "kill -0 $(cat pid) && echo alive >> ran",
  });
  const box = project([server, { id: "wait", wait: { signal: "go" } }]);
  await box.run("cancel", (await box.json("run", "w.md")).id);
  expect(ran(box)).toBe("up, alive");
  await until(() => box.processes().length === 0);
});

test("a teardown that fails makes the cancel fail, and names the command that finishes it", async () => {
  const box = project([step("up", "true", { cleanup: BROKEN }), { id: "wait", wait: { signal: "go" } }]);
  const { code, teardown } = await outcome(box, "cancel", (await box.json("run", "w.md")).id);
  expect([code, teardown.next]).toEqual([1, `pawl resume ${teardown.id}`]);
  box.write({ mended: "" });
  expect((await box.run("resume", teardown.id)).code).toBe(0);
});

test("a child that times out runs `if: always`, also before a retry", async () => {
  const down = step("down", "node -p 'require(process.env.PAWL_CONTEXT).error.code' >> ran", { if: "always" });
  const box = project([{ id: "group", timeout: "1s", retry: { max: 1 }, steps: [{ id: "wait", wait: "1h" }, down] }]);
  expect((await box.json("run", "w.md")).error.code).toBe("TIMEOUT");
  expect(ran(box)).toBe("down, TIMEOUT, down, TIMEOUT");
});

test("the teardown of a child runs in the child's worktree", async () => {
  const inside = [
    step("up", "touch here", { cleanup: "rm here; echo undo >> ran" }),
    { id: "wait", wait: { signal: "go" } },
  ];
  const box = inGit(project([{ id: "group", isolation: "worktree", steps: inside }]));
  await box.sh(`rm ran; ln -s ${box.root}/ran ran; git add -A && git commit -qm first`);
  expect((await box.run("cancel", (await box.json("run", "w.md")).id)).code).toBe(0);
  expect(ran(box)).toBe("up, undo");
});

test("a rerun of a run that still waits finishes its cleanups before it puts files back", async () => {
  const up = step("up", "touch lock", { cleanup: "rm lock; echo undo >> ran" });
  const box = inGit(project([up, { id: "wait", wait: { signal: "go" } }]));
  await box.run("run", "w.md");
  box.write({ "w.md": source([up, step("last")]) });
  expect(await outcome(box, "rerun", "--yes")).toMatchObject({ code: 0, output: "last" });
  expect(ran(box)).toBe("up, undo, up, last, undo");
});
