import { expect, test } from "vitest";
import { numbers, project, step } from "../flow/project.ts";
import { expectNothingRaw } from "./support.ts";

test("twenty runs share a SQLite file from its creation, and readers beside them are answered", async () => {
  const each = step("each", 'echo "$PAWL_PARAM_who $PAWL_ITEM" | tee -a done', { map: { over: numbers(10) } });
  const box = project({ params: { who: { type: "integer" } }, steps: [each] });
  const runs = numbers(20).map((who) => box.run("run", "w.md", "--who", String(who), "--json"));
  const readers = numbers(3).map(() => box.run("list", "--json"));
  for (const result of await Promise.all([...runs, ...readers])) {
    expect(result.code, result.stdout + result.stderr).toBe(0);
    expectNothingRaw(result);
  }
  const outputs = numbers(20).map((who) => numbers(10).map((item) => `${who} ${item}`));
  expect((await Promise.all(runs)).map(({ json }) => json.output)).toEqual(outputs);
  expect(box.lines("done").sort()).toEqual(outputs.flat().sort());
  expect(await box.json("list", "--status", "completed", "--limit", "30")).toHaveLength(20);
  expect(await box.json("doctor")).toContainEqual(expect.objectContaining({ name: "database", ok: true }));
});
