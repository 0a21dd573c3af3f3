import { join } from "node:path";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { openSqlite } from "../../src/base/sqlite.ts";
import { Kernel, type KernelReader } from "../../src/kernel/index.ts";
import { RunReader } from "../../src/views/model/reader.ts";
import { BROKEN, numbers, project, step } from "../flow/project.ts";
import type { Sandbox } from "../support/pawl.ts";

/** Its feed has failures, a stop, a resume, children, questions and a wait. */
async function longRun() {
  const box = project(
    [
      {
        id: "each",
        run: "[ $((PAWL_ITEM % 50)) != 7 ]",
        map: { over: numbers(300), concurrency: 8 },
        on_error: "continue",
      },
      step("send", BROKEN, { retry: { max: 1 } }),
      { id: "inner", uses: "./child.md", map: { over: ["a", "b"] } },
      { id: "ask", run: "true", map: { over: ["a", "b"] }, gate: { each: true, human: true } },
      { id: "wait", needs: ["inner"], wait: { signal: "go" } },
    ],
    { child: [step("deep")] },
  );
  const { id } = await box.json("run", "w.md");
  box.write({ mended: "" });
  await box.run("resume", id);
  await box.run("approve", id, "ask[0]");
  return { box, id };
}

async function sql(box: Sandbox, text: string) {
  const database = await openSqlite(join(box.home, "pawl.db"));
  database.exec(text);
  database.close();
}

test("a model that goes on from a summary of any moment equals one that has read every event", async () => {
  const { box, id } = await longRun();
  const kernel = new Kernel({ database: join(box.home, "pawl.db") });
  onTestFinished(() => kernel.close());
  const run = await kernel.get(id);
  const events = [];
  for await (const page of kernel.events(id)) events.push(...page);
  const withSummary = (text?: string) =>
    ({ summary: async () => text, value: kernel.value.bind(kernel) }) as unknown as KernelReader;
  const after = async (summary: string | undefined, from: number, to: number) => {
    const reader = await RunReader.open(withSummary(summary), run);
    expect(reader.model.state.seq).toBe(from);
    for (const event of events.slice(from, to)) reader.model.apply(event);
    return reader.summarize();
  };
  const stateIn = (summary: string) => JSON.parse(summary.split("\n")[1]);
  const whole = stateIn(await after(undefined, 0, run.seq));

  const isSame = async (back: number) => {
    const cut = run.seq - back;
    expect(stateIn(await after(await after(undefined, 0, cut), cut, run.seq))).toEqual(whole);
  };
  await fc.assert(fc.asyncProperty(fc.oneof(fc.nat(60), fc.nat(run.seq)), isSame), { seed: 3, numRuns: 60 });
});

test("`status` of a long run reads its summary and not its early events, and passes over a damaged summary", async () => {
  const { box, id } = await longRun();
  const expected = await box.json("status", id);
  expect(expected.steps[0].items).toEqual({ total: 300, done: 300, failed: 6 });

  await sql(box, "UPDATE pawl_events SET checksum = checksum + 1 WHERE seq = 100");
  expect(await box.json("status", id)).toEqual(expected);
  await sql(box, `UPDATE pawl_summaries SET body = replace(body, '"reached":300', '"reached":299')`);
  expect(await box.json("status", id)).toMatchObject({ error: { code: "STORE_DAMAGED" } });
  await sql(box, "UPDATE pawl_events SET checksum = checksum - 1 WHERE seq = 100");
  expect(await box.json("status", id)).toEqual(expected);
});
