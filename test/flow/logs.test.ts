import { expect, test } from "vitest";
import { fromRun, project, step, treeOf, useAgent, useModel } from "./project.ts";

const ASK = "## ask\n\nCount.\n";
const texts = (entries: any[]) => entries.map(({ unit, attempt, text }) => `${unit} ${attempt} ${text.trim()}`);

test("logs hold every attempt, try and check, in order", async () => {
  const gate = { max_loops: 2, run: `echo checked; ${fromRun(3)}` };
  const box = project([step("work", `grep -c work ran; ${fromRun(2)}`, { retry: { max: 1 }, gate })]);
  await box.run("run", "w.md");
  expect(texts(await box.json("logs"))).toEqual([
    "work 1 1",
    "work 2 2",
    "work/check 1 checked",
    "work@2 1 3",
    "work@2/check 1 checked",
  ]);
});

test("runs and logs below a map say which item they belong to", async () => {
  const fanOut = (over: string[], uses: string) => [{ id: "fan", map: { over, concurrency: 1 }, uses }];
  const box = project(fanOut(["core", "web"], "./middle.md"), {
    middle: fanOut(["linux"], "./leaf.md"),
    leaf: [step("test")],
  });
  const runs = treeOf(await box.json("run", "w.md"));
  expect(runs.map(({ item }) => item)).toEqual([undefined, "core", "linux", "web", "linux"]);
  expect((await box.json("logs")).map(({ within }: any) => within.join())).toEqual(["core,linux", "web,linux"]);
});

test("a model's answer is its log", async () => {
  const box = project([{ id: "ask" }], {}, ASK);
  await useModel(box, () => "three");
  await box.run("run", "w.md");
  expect(texts(await box.json("logs"))).toEqual(["ask 1 three"]);
});

test("an agent's log goes on when it is asked again for a reply that fits", async () => {
  const box = project([{ id: "ask", output: { type: "integer" } }], {}, ASK);
  useAgent(box, "if [ -e asked ]; then say correcting; finish 3; else touch asked; finish three; fi");
  expect((await box.json("run", "w.md")).output).toBe(3);
  expect((await box.run("logs")).stdout).toBe("==> ask <==\nthree\ncorrecting\n3\n");
});
