import { createHash } from "node:crypto";
import { join } from "node:path";
import { expect, test } from "vitest";
import { openSqlite } from "../../src/base/sqlite.ts";
import { BROKEN, CONTEXT, numbers, project, source, step } from "../flow/project.ts";

const AWKWARD = [[], {}, 0, false, null, "", "0", `"it's" \\ %s`, "$(touch pwned) `touch pwned`", "a\n\nb\n", " é😀 "];
const asText = (value: unknown) => (typeof value === "string" ? value : JSON.stringify(value));
const printing = (expression: string) => ({ run: ["node", "-p", `JSON.stringify(${expression})`], output: {} });

test("awkward values arrive exactly as items, params, inputs and bindings, and none is executed", async () => {
  const values = Object.fromEntries(AWKWARD.map((value, index) => [`p${index}`, value]));
  const params = { all: { type: "array" }, ...Object.fromEntries(Object.keys(values).map((name) => [name, {}])) };
  const over = "params.all";
  const child = { params: { value: {} }, outputs: { value: { from: "params.value" } }, steps: [step("work")] };
  const steps = [
    { id: "items", map: { over }, run: `printf '<%s>' "$PAWL_ITEM"` },
    { id: "env", ...printing("process.env") },
    { id: "bound", map: { over }, uses: "./child.md", with: { value: { from: "item" } } },
    { id: "context", run: CONTEXT, output: {}, inputs: ["steps.bound.output"] },
  ];
  const box = project({ params, steps }, { child });
  box.write({ "params.json": JSON.stringify({ all: AWKWARD, ...values }) });
  const run = await box.json("run", "w.md", "--params", "params.json");
  const [items, env, , context] = run.steps.map(({ output }: any) => output);
  expect(items).toEqual(AWKWARD.map((value) => `<${asText(value)}>`));
  for (const [name, value] of Object.entries(values).slice(2)) expect(env[`PAWL_PARAM_${name}`]).toBe(asText(value));
  expect(context.params).toEqual({ all: AWKWARD, ...values });
  expect(context.inputs).toEqual({ "steps.bound.output": AWKWARD.map((value) => ({ value })) });
  expect(box.exists("pwned")).toBe(false);
});

test("a 5 MB result reaches the next step byte for byte, live and after a resume", async () => {
  const big = numbers(300_000).join(' "é😀\\\t\0\n');
  const copy = `node -e 'fs.writeFileSync("copy", require(process.env.PAWL_CONTEXT).inputs["steps.big.output"])'`;
  const box = project([step("big", "cat big"), step("next", `${copy}; ${BROKEN}`, { inputs: ["steps.big.output"] })]);
  box.write({ big });
  expect(Buffer.byteLength(big)).toBeGreaterThan(5_000_000);
  expect([(await box.run("run", "w.md")).code, box.read("copy") === big]).toEqual([1, true]);
  box.write({ mended: "", copy: "" });
  expect([(await box.run("resume")).code, box.read("copy") === big]).toEqual([0, true]);
  const { id } = await box.json("status");
  expect((await box.run("output", id, "big")).stdout === `${big}\n`).toBe(true);
  expect(box.lines("ran")).toEqual(["big", "next", "next"]);
});

test.each(["edited", "deleted"])("sources that are %s do not touch a started run", async (change) => {
  const box = project([step("first", BROKEN), { id: "task", uses: "tasks/job" }]);
  box.write({
    ".pawl/tasks/job.yml": "version: 4\nuses: workflows/child\n",
    ".pawl/workflows/child.md": source([{ id: "script", uses: "scripts/say.sh" }]),
    ".pawl/scripts/say.sh": "echo frozen\n",
  });
  expect((await box.json("run", "w.md")).status).toBe("failed");
  if (change === "deleted") await box.sh("rm -r w.md .pawl/*");
  else await box.sh("for file in w.md .pawl/*/*; do echo 'echo edited' > $file; done");
  box.write({ mended: "" });
  expect(await box.json("resume")).toMatchObject({ status: "completed", output: "frozen" });
});

test.each([
  ["edited", "UPDATE pawl_blobs SET body = replace(body, 'test -e mended', 'touch edited') WHERE hash = ?"],
  ["cut short", "UPDATE pawl_blobs SET body = substr(body, 1, 100) WHERE hash = ?"],
  ["missing", "DELETE FROM pawl_blobs WHERE hash = ?"],
])("a plan row that is %s is refused, and the run stays as it was", async (_name, damage) => {
  const box = project([step("first"), step("second", BROKEN)]);
  const before = await box.json("run", "w.md");
  const database = openSqlite(join(box.home, "pawl.db"));
  const [{ body }] = database.prepare("SELECT body FROM pawl_blobs WHERE body LIKE '%mended%'").all() as [any];
  database.prepare(damage).all(createHash("sha256").update(body).digest("hex"));
  database.close();
  for (const verb of ["resume", "rerun"]) {
    const { code, json } = await box.run(verb, "--json");
    expect([code, json.error.code]).toEqual([2, "PLAN_CORRUPT"]);
  }
  expect(await box.json("status")).toEqual(before);
  expect(await box.json("output", before.id, "first")).toBe("first");
  expect(box.lines("ran")).toEqual(["first", "second"]);
});
