import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { checkout } from "../support/pawl.ts";
import { repository, sh } from "./support.ts";

test.each(["interview", "triaged-review", "task-graph"])("%s.md has under 40 lines of frontmatter", (name) => {
  const lines = readFileSync(join(checkout, "examples", `${name}.md`), "utf8").split("\n");
  expect(lines.indexOf("---", 1)).toBeLessThan(40);
});

test("interview.md asks until the notes are enough, and prints the plan", async () => {
  let artifacts = "";
  const { box } = await repository({ file: "" }, ({ text, index }) => {
    if (text.includes("You are interviewing")) return `Question ${index}?`;
    if (text.includes("Add the question")) return JSON.stringify({ done: text.includes("That is all") });
    writeFileSync(join(artifacts, "plan.md"), "The plan");
    return "Written.";
  });
  const { id } = await box.json("run", "../examples/interview.md", "--idea", "Export");
  artifacts = (await box.json("artifacts")).path;
  await box.run("answer", id, "As CSV");
  expect(await box.json("questions")).toMatchObject([{ question: "Question 2?" }]);
  expect(await box.run("answer", id, "That is all")).toMatchObject({ code: 0, stdout: "The plan\n" });
});

test("triaged-review.md asks only the reviewers that the classifier names, and none without a change", async () => {
  const { box, requests } = await repository({ "a.js": "old\n" }, ({ text }) => {
    if (text.includes("Decide which reviewers")) return JSON.stringify({ security: true, speed: false, docs: false });
    if (text.includes("Merge the reviews")) return [...text.matchAll(/FOUND \w+/g)].join(", ");
    return `FOUND ${/Find the (\w+)/.exec(text)?.[1]}`;
  });
  expect([(await box.run("run", "../examples/triaged-review.md")).code, requests]).toEqual([0, []]);
  await sh(box, "echo new > a.js");
  expect((await box.run("run", "../examples/triaged-review.md")).stdout).toBe("FOUND cases, FOUND ways\n");
  expect(requests.map(({ text }) => text.includes("+new"))).toEqual([true, true, true, true]);
});

test("task-graph.md implements the approved tasks, each on the work that it needs", async () => {
  const tasks = [
    { id: "page", task: "Show it", needs: ["api"] },
    { id: "api", task: "Serve it", needs: [] },
  ];
  const { box } = await repository({ file: "" }, ({ text }) => {
    if (text.includes("split the `goal`")) return JSON.stringify(tasks);
    return text.includes("Serve it") ? "It is at /csv" : `Linked to ${/\/csv/.exec(text)}`;
  });
  // The scripted model has no tools, so the check leaves each task's file.
  const check = 'test "$PAWL_ITEM_INDEX" = 1 || test -e task-1; touch task-$PAWL_ITEM_INDEX';
  const { id } = await box.json("run", "../examples/task-graph.md", "--goal", "Export", "--check", `set -e; ${check}`);
  expect((await box.json("approve", id)).output).toEqual(["Linked to /csv", "It is at /csv"]);
  expect([box.exists("task-0"), box.exists("task-1")]).toEqual([true, true]);
});
