import { expect, test } from "vitest";
import { awaits, BROKEN, HOLD, numbers, project, startUntil, statuses, step, treeOf } from "../flow/project.ts";

test("one resume mends a kill at the bottom of a tree 8 deep, and no unit runs twice", async () => {
  const level = (depth: number) => [
    step(`down${depth}`),
    depth === 8 ? step("bottom", HOLD) : { id: "sub", uses: `./level${depth + 1}.md` },
    step(`up${depth}`),
  ];
  const box = project(level(0), Object.fromEntries(numbers(8).map((n) => [`level${n + 1}`, level(n + 1)])));
  await (await startUntil(box, 10)).kill("SIGKILL");
  const killed = treeOf(await box.json("status"));
  expect(killed.map(({ status }) => status)).toEqual(Array(9).fill("interrupted"));
  box.write({ go: "" });
  const run = await box.json("resume");
  expect(run).toMatchObject({ status: "completed", output: "up0", usage: { units: 19 } });
  expect(treeOf(run).map(({ id }) => id)).toEqual(killed.map(({ id }) => id));
  const depths = numbers(9);
  expect(box.lines("ran")).toEqual([...depths.map((n) => `down${n}`), "bottom", ...depths.map((n) => `up${8 - n}`)]);
});

test("status shows the tree down to the step that failed, and resume of any run in it goes on from there", async () => {
  const box = project([{ id: "release", uses: "./build.md" }, step("announce")], {
    build: [step("compile"), { id: "verify", uses: "./suite.md" }],
    suite: [step("lint"), step("unit", `echo 3 tests failed >&2; ${BROKEN}`)],
  });
  const run = await box.json("run", "w.md");
  expect(run.error).toMatchObject({ code: "NON_ZERO_EXIT", tail: expect.stringContaining("3 tests failed") });
  expect(run.error.message).toMatch(/release.*verify.*unit/);
  expect(treeOf(run).map(statuses)).toEqual([
    { release: "failed", announce: "pending" },
    { compile: "completed", verify: "failed" },
    { lint: "completed", unit: "failed" },
  ]);
  expect((await box.run("status")).stdout).toMatch(/^( +)✗ release.*^(\1 +)✗ verify.*^\2 +✗ unit/ms);
  expect(await box.json("list")).toHaveLength(1);
  expect(await box.json("output", run.id, "release/verify/lint")).toBe("lint");
  expect(await box.json("logs", run.id, "release/verify/unit")).toMatchObject([{ text: "3 tests failed\n" }]);

  box.write({ mended: "", ran: "" });
  expect((await box.run("resume", treeOf(run)[2].id)).code).toBe(0);
  expect(box.lines("ran")).toEqual(["unit", "announce"]);
});

test("a budget holds over the tree, across a kill and a resume", async () => {
  const steps = [step("first"), { id: "sub", uses: "./child.md", on_error: "continue" }, step("last")];
  const box = project({ budget: { max_units: 3 }, steps }, { child: [step("a", HOLD), step("b"), step("c")] });
  await (await startUntil(box, 2)).kill("SIGKILL");
  box.write({ go: "" });
  for (const _again of numbers(2)) {
    expect(await box.json("resume")).toMatchObject({ error: { code: "BUDGET_EXCEEDED" }, usage: { units: 3 } });
  }
  expect(box.lines("ran")).toEqual(["first", "a", "b"]);
  expect((await box.sh((await box.json("status")).next)).stdout).toBe("last\n");
  expect(box.lines("ran")).toEqual(["first", "a", "b", "c", "last"]);
});

test("a child that is canceled by itself is no result, even with on_error: continue", async () => {
  const steps = [{ id: "sub", uses: "./child.md", on_error: "continue" }, step("after")];
  const box = project(steps, { child: [step("slow", `${HOLD}; echo whole`)] });
  const running = await startUntil(box, 1);
  await box.run("cancel", treeOf(await box.json("status"))[1].id);
  expect((await running.done).json).toMatchObject({ status: "failed", error: { code: "CANCELED" } });
  box.write({ go: "" });
  expect((await box.json("resume")).steps.map(({ output }: any) => output)).toEqual(["whole", "after"]);
});

test("children in a backoff leave their places to the others", async () => {
  // The first three fail until the other six have all run, so the map ends only if those get a place.
  const script = `if [ $PAWL_PARAM_n -lt 3 ]; then [ "$(wc -l < others)" -eq 6 ]; else echo >> others; fi`;
  const child = { params: { n: { type: "integer" } }, steps: [step("work", script, { retry: { max: 6 } })] };
  const map = { over: numbers(9), concurrency: 3 };
  const box = project([{ id: "fan", map, uses: "./child.md", with: { n: { from: "item" } } }], { child });
  box.write({ others: "" });
  expect((await box.json("run", "w.md")).status).toBe("completed");
});

test("parents and children at width 1 do not deadlock, and never overlap", async () => {
  const fan = { id: "fan", map: { over: [1, 2], concurrency: 2 } };
  const alone = "mkdir alone; sleep 0.02; rmdir alone";
  const box = project([{ ...fan, uses: "./child.md" }], { child: [step("fan", alone, fan)] });
  box.write({ "pawl.yaml": "workflow: { maxConcurrency: 1 }" });
  expect(await box.json("run", "w.md")).toMatchObject({ status: "completed", usage: { units: 4 } });
});

test("a failure does not wait for a signal that a child in another branch expects", async () => {
  const steps = [
    { id: "sub", uses: "./child.md", needs: [] },
    step("work", `${awaits("asked")}; ${BROKEN}`, { needs: [] }),
    step("report", "true", { if: "failed" }),
  ];
  const box = project(steps, { child: [step("ask", "touch asked"), { id: "answer", wait: { signal: "ok" } }] });
  expect(await box.json("run", "w.md")).toMatchObject({ status: "failed", error: { code: "NON_ZERO_EXIT" } });
  box.write({ mended: "" });
  const { id, status } = await box.json("resume");
  expect(status).toBe("waiting");
  expect((await box.json("signal", id, "ok")).status).toBe("completed");
  expect(box.lines("ran").sort()).toEqual(["ask", "report", "work", "work"]);
});
