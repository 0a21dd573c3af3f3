import { expect, test } from "vitest";
import { HOLD, inGit, project, source, startUntil, statuses, step } from "../flow/project.ts";
import { until } from "../support/pawl.ts";

test("each start of a file is a new run, after a failure and beside another", async () => {
  const steps = [step("work", `[ $PAWL_PARAM_x != A ]; ${HOLD}; echo $PAWL_PARAM_x`)];
  const box = project({ params: { x: { type: "string" } }, steps });
  expect((await box.json("run", "w.md", "--x", "A")).status).toBe("failed");
  const others = ["B", "B", "C"].map((x) => box.json("run", "w.md", "--x", x));
  await until(() => box.lines("ran").length === 4);
  box.write({ go: "" });
  expect((await Promise.all(others)).map(({ output }) => output)).toEqual(["B", "B", "C"]);
  expect(await box.json("list")).toHaveLength(4);
});

test("once a broken gate command is mended, the kept result passes without another execution", async () => {
  const box = project([step("work", "wc -l < ran", { gate: { run: "./check", max_loops: 2 } })]);
  box.write({ check: "#!/bin/sh\nno-such-program\n" });
  const failed = await box.json("run", "w.md");
  expect(failed.error.code).toBe("GATE_REJECTED");
  expect(failed.error.message + failed.error.tail).toContain("no-such-program");
  box.write({ check: "#!/bin/sh\n" });
  expect((await box.json("resume")).output.trim()).toBe("2");
  expect(box.lines("ran")).toHaveLength(2);
});

test("a killed run is interrupted, and the command that status suggests works as printed", async () => {
  const box = project([step("first"), step("second", `${HOLD}; echo done`), step("third")]);
  await (await startUntil(box, 2)).kill("SIGKILL");
  expect(await box.json("list", "--status", "interrupted")).toHaveLength(1);
  const { stdout } = await box.run("status");
  expect(stdout).toContain("interrupted");
  box.write({ go: "" });
  expect(await box.sh(/pawl resume .*/.exec(stdout)?.[0] as string, { cwd: ".." })).toMatchObject({
    stdout: "third\n",
  });
  expect(box.lines("ran")).toEqual(["first", "second", "third"]);
});

test("after a step that printed junk is edited, rerun runs it and all that follows", async () => {
  const steps = (script: string) => [
    step("setup"),
    step("a", script),
    step("aside", "true", { needs: ["setup"] }),
    step("b", 'grep -q good "$PAWL_CONTEXT"', { inputs: ["steps.a.output"] }),
    step("c"),
  ];
  const box = inGit(project(steps("echo junk")));
  expect(statuses(await box.json("run", "w.md"))).toMatchObject({ a: "completed", b: "failed" });
  box.write({ "w.md": source(steps("echo good")), ran: "" });
  expect(await box.json("rerun")).toMatchObject({ status: "completed", output: "c", usage: { units: 3 } });
  expect(box.lines("ran")).toEqual(["a", "b", "c"]);
});

// Moves the wall clock of every Node process in the sandbox on by an hour, which is many leases, once `slept` exists.
const CLOCK = `const now = Date.now;
Date.now = () => now() + (require("node:fs").existsSync(__dirname + "/slept") ? 3_600_000 : 0);`;

test("a machine that sleeps past the lease wakes to one execution and a success", async () => {
  const box = project([step("work", `${HOLD}; echo done`, { timeout: "10m" }), step("after")]);
  box.write({ "clock.cjs": CLOCK });
  box.env.NODE_OPTIONS = `--require ${box.path("clock.cjs")}`;
  const running = await startUntil(box, 1);
  const signalAll = (signal: string) => box.sh(`kill -${signal} ${asleep.join(" ")}`);
  const asleep = [running.pid, ...box.processes()];
  await signalAll("STOP");
  box.write({ slept: "" });
  expect((await box.json("status")).status).toBe("running");
  await signalAll("CONT");
  expect((await box.json("resume")).error.code).toBe("RUN_HELD");
  box.write({ go: "" });
  expect((await running.done).json).toMatchObject({ status: "completed", usage: { units: 2 } });
  expect(box.lines("ran")).toEqual(["work", "after"]);
});

test("a run whose folder is gone says so, and goes on once it is back", async () => {
  const box = project([step("work", "test -e ../mended")]);
  await box.sh("mkdir place; cd place; pawl run ../w.md; cd ..; mv place moved; touch mended");
  const [{ id }] = await box.json("list", "--all");
  expect((await box.json("resume", id)).error.code).toBe("FOLDER_MISSING");
  await box.sh("mv moved place");
  expect((await box.json("resume", id)).status).toBe("completed");
});

test.each([
  ["stdout", "pawl run w.md 2> /dev/null | true"],
  ["stderr", "pawl run w.md 2>&1 > /dev/null | true"],
  ["both streams", "pawl run w.md --json 2>&1 | head -c 1"],
])("a closed pipe on %s does not fail the run", async (_name, script) => {
  const box = project([step("each", "seq 20000", { map: { over: [1, 2, 3] } }), step("last", "seq 100000")]);
  await box.sh(script);
  expect([(await box.json("status")).status, box.lines("ran").length]).toEqual(["completed", 4]);
});
