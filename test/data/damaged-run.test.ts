import { join } from "node:path";
import { expect, test } from "vitest";
import { openSqlite } from "../../src/base/sqlite.ts";
import { project, step } from "../flow/project.ts";

test.each(["labels", "usage"])("a run whose %s cannot be read keeps no other from list and gc", async (cell) => {
  const box = project([step("work")]);
  const [bad, good] = [(await box.json("run", "w.md")).id, (await box.json("run", "w.md")).id];
  const database = openSqlite(join(box.home, "pawl.db"));
  database.prepare(`UPDATE pawl_runs SET ${cell} = '{' WHERE id = ?`).run(bad);
  database.close();

  expect(await box.json("list")).toMatchObject([
    { id: good, error: null },
    { id: bad, error: { code: "STORE_DAMAGED" } },
  ]);
  expect((await box.run("list")).stdout).toMatch(new RegExp(`${bad}.*STORE_DAMAGED`));
  expect((await box.json("status", bad)).error.code).toBe("STORE_DAMAGED");

  const { runs, removedRuns } = await box.json("gc", "--older-than", "0", "--yes");
  expect(removedRuns).toEqual([good]);
  expect(runs).toContainEqual(expect.objectContaining({ id: bad, spared: expect.stringContaining(`pawl gc ${bad}`) }));
  expect((await box.json("gc", bad, "--older-than", "0", "--yes")).removedRuns).toEqual([bad]);
  expect(await box.json("list")).toEqual([]);
});
