import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { unitId } from "../../src/process/files.ts";
import { type Overrides, rig } from "./rig.ts";

let attempt = 0;

async function environment(r: ReturnType<typeof rig>, { command, ...rest }: Overrides = {}) {
  const outcome = await r.run("", { attempt: ++attempt, command: { argv: ["env", "-0"], ...command }, ...rest });
  if (!outcome.ok) throw new Error(outcome.message);
  const pairs = (outcome.value as string).split("\0").slice(0, -1);
  return Object.fromEntries(pairs.map((pair) => [pair.slice(0, pair.indexOf("=")), pair.slice(pair.indexOf("=") + 1)]));
}

const contextOf = (params = {}, inputs = {}) => ({ params, inputs, feedback: null });

test("a command gets the caller's variables, then its own, then Pawl's, and none of an outer run's", async () => {
  const r = rig({ A: "caller", B: "caller", PAWL_ITEM: "outer", PAWL_PARAM_x: "outer", AKM_ITEM: "outer" });
  const context = contextOf({ zero: 0, no: false, list: [], text: "$(touch hit) '\"\n" }, { "steps.a.output": [] });
  const env = await environment(r, { context, env: { B: "own", PAWL_STEP_ID: "own" } });
  expect(env).toEqual({
    ...r.options.env,
    PAWL_BIN: expect.stringMatching(/pawl\.cjs$/),
    PAWL_ITEM: undefined,
    PAWL_PARAM_x: undefined,
    AKM_ITEM: undefined,
    B: "own",
    PWD: r.cwd,
    PAWL_RUN_ID: "run",
    PAWL_STEP_ID: "step",
    PAWL_UNIT_ID: unitId(r.key),
    PAWL_ATTEMPT: String(attempt),
    PAWL_PARAM_zero: "0",
    PAWL_PARAM_no: "false",
    PAWL_PARAM_text: "$(touch hit) '\"\n",
    PAWL_CONTEXT: expect.any(String),
    PAWL_SPOOL: r.spools()[0],
  });
  expect(JSON.parse(readFileSync(env.PAWL_CONTEXT as string, "utf8"))).toEqual(context);
  expect(readdirSync(r.cwd)).toEqual([]);
});

test("exec gets only the basics and what it names, and the AKM variables as JSON", async () => {
  const r = rig({ LC_TIME: "C", NAMED: "yes", OTHER: "no" });
  const overrides = { context: contextOf({ a: 1 }, { r: [] }), item: { value: "x", index: 2 } };
  const env = await environment(r, { ...overrides, command: { passEnv: ["NAMED", "UNSET"], akm: "task" } });
  const inherited = Object.keys(env).filter((name) => !/^(PAWL|AKM)_/.test(name));
  expect(inherited.sort()).toEqual(["HOME", "LC_TIME", "NAMED", "PATH", "PWD"]);
  expect(env).toMatchObject({
    AKM_RUN_ID: "run",
    AKM_STEP_ID: "step",
    AKM_UNIT_ID: env.PAWL_UNIT_ID,
    AKM_PARAMS: '{"a":1}',
    AKM_TASK_INPUTS: '{"a":1}',
    AKM_INPUTS: '{"r":[]}',
    AKM_ITEM: '"x"',
    AKM_ITEM_INDEX: "2",
    PAWL_ITEM: "x",
  });
});

test("any item arrives exactly", async () => {
  const r = rig();
  const text = fc.string({ unit: "binary" }).filter((value) => !value.includes("\0"));
  const property = fc.asyncProperty(fc.oneof(text, fc.jsonValue()), async (value) => {
    const env = await environment(r, { item: { value: value as never, index: 0 } });
    expect(env.PAWL_ITEM).toBe(typeof value === "string" ? value : JSON.stringify(value));
  });
  await fc.assert(property, { seed: 1, numRuns: 60, examples: [[[]], [0], [false], [null], [""], ["a\n$(b)\n"]] });
});

test("a value that the environment cannot carry fails before the start, but not for an agent", async () => {
  const r = rig();
  const room = 131_071 - "PAWL_ITEM=".length;
  const item = (value: string) => ({ item: { value, index: 0 } });
  expect((await environment(r, item("x".repeat(room)))).PAWL_ITEM).toHaveLength(room);
  const large = "é".repeat(70_000);
  for (const overrides of [
    item("x".repeat(room + 1)),
    item("a\0b"),
    { env: { large } },
    { context: contextOf({ large }) },
  ]) {
    const outcome = await r.run("touch hit", overrides);
    expect(outcome).toMatchObject({ reason: "input_too_large", message: expect.stringContaining("PAWL_CONTEXT") });
  }
  const many = Object.fromEntries(Array.from({ length: 100 }, (_, index) => [`V${index}`, "x".repeat(100_000)]));
  const outcome = await r.run("touch hit", { env: many, name: "many" });
  expect(outcome).toMatchObject({ ok: false, message: expect.stringContaining("PAWL_CONTEXT") });
  expect(readdirSync(r.cwd)).toEqual([]);
  const forAgent = r.units.host.environment(r.request("", item(large)));
  expect(forAgent.ok && [forAgent.value.PAWL_ITEM, forAgent.value.PAWL_ITEM_INDEX]).toEqual([undefined, "0"]);
});

test("an equal context keeps its file untouched, and a damaged file is mended", async () => {
  const r = rig();
  const path = async () => (await environment(r, { context: contextOf({ a: 1 }) })).PAWL_CONTEXT as string;
  const first = await path();
  const { ino } = statSync(first);
  expect(statSync(await path()).ino).toBe(ino);
  writeFileSync(first, "");
  expect(JSON.parse(readFileSync(await path(), "utf8")).params).toEqual({ a: 1 });
});

test("Node's options reach the command and not the supervisor, and no value reaches the disk", async () => {
  const r = rig({ NODE_OPTIONS: "--require=/no/such/file", TOKEN: "made-up-value" });
  expect(await r.run("echo $NODE_OPTIONS")).toEqual({ ok: true, value: "--require=/no/such/file" });
  const folder = join(r.folder, "run");
  for (const name of readdirSync(folder)) expect(readFileSync(join(folder, name), "utf8")).not.toContain("made-up");
  expect([r.folder, folder].map((path) => statSync(path).mode & 0o777)).toEqual([0o700, 0o700]);
});

test("unit ids are safe file names that tell runs and names apart", () => {
  const property = fc.property(fc.string({ unit: "binary", maxLength: 400, size: "max" }), (name) => {
    const id = unitId({ runId: "a", name });
    expect(id).toMatch(/^\w[\w-]{0,79}$/);
    expect([unitId({ runId: "b", name }), unitId({ runId: "a", name: `${name}/` })]).not.toContain(id);
  });
  fc.assert(property, { seed: 1, examples: [["review[3]@2/check"], ["../x"]] });
});
