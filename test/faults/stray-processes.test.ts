import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { HOLD, project, startUntil, step, treeOf } from "../flow/project.ts";
import { type Sandbox, until } from "../support/pawl.ts";

const NOTE_PID = "echo $$ >> pids";

/** Those of the processes in the file `pids` that are alive. A zombie is not. */
function alive(box: Sandbox) {
  const { stdout } = spawnSync("ps", ["-o", "stat=", "-p", box.lines("pids").join()], { encoding: "utf8" });
  return stdout.split("\n").filter((state) => /^\s*[^Z\s]/.test(state));
}

test.each([
  ["ignores SIGTERM", `trap '' TERM; ${NOTE_PID}; sh -c '${NOTE_PID}; ${HOLD}'`, "alive"],
  ["has a child outside its process group", `${NOTE_PID}; setsid sh -c '${NOTE_PID}; ${HOLD}' & ${HOLD}`, "alive"],
  ["has a child outside its process group", `${NOTE_PID}; setsid sh -c '${NOTE_PID}; ${HOLD}' & ${HOLD}`, "killed"],
])("cancel ends a unit that %s, and no bystander (%#)", async (_name, script, engine) => {
  const box = project([step("stubborn", script), step("after")]);
  const bystander = box.spawn(["sh", "-c", `${HOLD}; echo untouched`]);
  const running = await startUntil(box, 1);
  await until(() => box.lines("pids").length === 2);
  if (engine === "killed") await running.kill("SIGKILL");
  expect(alive(box)).toHaveLength(2);
  expect((await box.json("cancel", (await box.json("status")).id)).status).toBe("canceled");
  expect(alive(box)).toEqual([]);
  box.write({ go: "" });
  expect((await bystander.done).stdout).toBe("untouched\n");
  expect((await running.done).code).toBe(engine === "killed" ? null : 1);
  expect(box.lines("ran")).toEqual(["stubborn"]);
});

test("a detached run outlives the process group that launched it", async () => {
  const box = project([step("first", HOLD), step("second")]);
  const shell = box.spawn(["sh", "-c", `pawl run w.md --detach; touch launched; ${HOLD}`]);
  await until(() => box.exists("launched") && box.exists("ran"));
  process.kill(-shell.pid, "SIGKILL");
  await shell.done;
  box.write({ go: "" });
  await until(async () => (await box.json("status")).status === "completed");
  expect(box.lines("ran")).toEqual(["first", "second"]);
});

test.each([
  ["cancel", "canceled"],
  ["SIGINT", "interrupted"],
])("%s stops live grandchildren, and resume goes on with the same runs", async (how, status) => {
  const fanOut = (uses: string) => [{ id: "fan", map: { over: [1, 2] }, uses }];
  const leaf = [step("quick"), step("slow", `${NOTE_PID}; ${HOLD}`)];
  const box = project(fanOut("./middle.md"), { middle: fanOut("./leaf.md"), leaf });
  const running = await startUntil(box, 8);
  await until(() => box.lines("pids").length === 4);
  if (how === "cancel") await box.run("cancel", (await box.json("status")).id);
  else await running.kill("SIGINT");
  expect(alive(box)).toEqual([]);
  const stopped = treeOf(await box.json("status"));
  expect(stopped.map((run) => run.status)).toEqual(Array(7).fill(status));

  await running.done;
  box.write({ go: "", ran: "" });
  const resumed = treeOf(await box.json("resume"));
  expect(resumed.map((run) => [run.id, run.status])).toEqual(stopped.map((run) => [run.id, "completed"]));
  expect(box.lines("ran")).toEqual(Array(4).fill("slow"));
});

test("a child's timeout ends its processes", async () => {
  const box = project([{ id: "sub", uses: "./child.md", timeout: "3s" }], {
    child: [step("slow", `${NOTE_PID}; ${HOLD}`)],
  });
  expect((await box.json("run", "w.md")).error.code).toBe("TIMEOUT");
  expect([box.lines("pids").length, alive(box)]).toEqual([1, []]);
});
