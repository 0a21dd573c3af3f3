import { statSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { numbers, project, step } from "../flow/project.ts";
import { until } from "../support/pawl.ts";
import { startPostgres } from "../support/postgres.ts";
import { query, startWorker } from "./workers.ts";

const ITEMS = Number(process.env.PAWL_TEST_ITEMS ?? 10_000);
const PATIENCE_MS = 900_000;
const FAULTS = ["kill", "kill", "restart", "kill", "kill", "restart", "kill"];

test("three workers share a map through kills and restarts of PostgreSQL", { timeout: PATIENCE_MS }, async () => {
  const cluster = await startPostgres();
  onTestFinished(() => cluster.stop());
  const map = { over: "params.items", concurrency: 24, queue: "default" };
  const steps = [step("each", 'printf . >> dots; echo $PAWL_ITEM; echo "$WORKER" >> workers', { map })];
  const box = project({ params: { items: { type: "array" } }, steps });
  box.write({ "items.json": JSON.stringify({ items: numbers(ITEMS) }), dots: "" });
  box.env.PAWL_DATABASE_URL = cluster.url;
  let born = 0;
  const newWorker = () => {
    box.env.WORKER = String(born++);
    return startWorker(box);
  };
  const workers = await Promise.all([newWorker(), newWorker(), newWorker()]);
  const following = box.start("run", "w.md", "--params", "items.json", "--queue", "default", "--json");

  for (const [index, fault] of FAULTS.entries()) {
    const due = (ITEMS * (index + 1)) / (FAULTS.length + 2);
    await until(() => statSync(box.path("dots")).size >= due || following.child.exitCode !== null, PATIENCE_MS);
    if (fault === "restart") await cluster.restart();
    else {
      await workers.shift()?.kill("SIGKILL");
      workers.push(await newWorker());
    }
  }

  const { json: run, stderr } = await following.done;
  expect(run, stderr).toMatchObject({ status: "completed", usage: { units: ITEMS } });
  expect(run.output).toEqual(numbers(ITEMS).map(String));
  const recorded = await query(
    cluster.url,
    `SELECT count(*)::int AS results, count(DISTINCT name)::int AS items FROM pawl_events
     WHERE type = 'step.completed' GROUP BY run = '${run.id}'`,
  );
  // Once in the item's own run, and once in the map's.
  expect(recorded).toEqual(Array(2).fill({ results: ITEMS, items: ITEMS }));
  // These workers are on one machine, so each adopts what a dead one had started.
  expect(box.lines("ran").length).toBe(ITEMS);
  expect(new Set(box.lines("workers")).size).toBeGreaterThan(3);
});
