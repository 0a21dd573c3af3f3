// What it costs to look at a very large run, beside a small one of the same kind.
import assert from "node:assert/strict";
import { defineWorkflow } from "../../dist/lib/index.js";
import { range } from "../checks.mjs";
import { Project } from "../wide/project.mjs";

const SMALL = 100;
const AT_ONCE = 100;

async function runMap(project, size) {
  const steps = [{ id: "each", map: { over: "params.items", concurrency: 8 }, run: ["true"] }];
  const file = project.workflow("map.md", { params: { items: { type: "array" } }, budget: { max_units: size }, steps });
  project.write("pawl.yaml", { limits: { mapItems: size } });
  await project.cli(["run", file, "--params", project.write("items.json", { items: range(size) })]);
  return project.latestRun().id;
}

async function runSteps(pawl, size) {
  const long = defineWorkflow({ name: `steps-${size}` }, async ({ step }) => {
    for (let from = 0; from < size; from += AT_ONCE)
      await Promise.all(range(AT_ONCE).map((index) => step.run({ name: `step-${from + index}` }, () => index)));
  });
  await pawl.run(long, null);
  return (await pawl.list({ workflow: long.name }))[0].id;
}

export default async function* views() {
  const project = new Project();
  const row = (work, large, small, name) => ({
    work,
    rounds: 11,
    pawl: large,
    baseline: { ...small, name },
    target: { ratio: 2 },
  });
  const status = (id, text) => project.pawl(["status", id], (stdout) => assert.ok(stdout.includes(text), stdout));
  const dashboard = (run, size) => ({
    run: () => project.dashboard("live", { runs: [{ run }] }, ({ steps }) => assert.equal(steps[0].items.done, size)),
  });
  try {
    const [few, many] = [await runMap(project, SMALL), await runMap(project, 100_000)];
    yield row(
      "`status` of a map of 100,000 items",
      status(many, "100000/100000"),
      status(few, "100/100"),
      "Of 100 items",
    );
    yield row(
      "Open it in a dashboard that has just started",
      dashboard(many, 100_000),
      dashboard(few, SMALL),
      "Of 100 items",
    );
    const pawl = await project.api();
    const [short, long] = [await runSteps(pawl, SMALL), await runSteps(pawl, 1_000_000)];
    await project.close();
    yield row(
      "`status` of 1,000,000 steps in code",
      status(long, "step-999999"),
      status(short, "step-99"),
      "Of 100 steps",
    );
  } finally {
    await project.close();
    project.remove();
  }
}
