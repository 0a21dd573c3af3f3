import { readFileSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { createUnits } from "../../src/engines/units.ts";
import { readLog } from "../../src/process/logs.ts";
import { alive, gate, rig, until } from "./rig.ts";

const SLOW = `echo ran >> count; echo before; ${gate("go")}; echo after`;
const WHOLE = { ok: true, value: "before\nafter" };

test("a process outlives its engine's whole group, and the next engine follows it", async () => {
  const r = rig();
  const engine = r.engine([r.request(SLOW)]);
  const { supervisor } = await r.started();
  await engine.kill();
  const outcome = r.run(SLOW);
  await until(() => r.notices.some((text) => text.includes("Adopted")));
  r.write("go");
  expect(await outcome).toEqual(WHOLE);
  expect(r.lines("count")).toHaveLength(1);
  await until(() => !alive(supervisor));
});

test("a process that ended while no engine lived is collected, to the byte", async () => {
  const r = rig();
  const script = `echo ran >> count; ${gate("go")}; seq 800000 | tee expected`;
  const engine = r.engine([r.request(script)]);
  const { supervisor } = await r.started();
  await engine.kill();
  r.write("go");
  await until(() => !alive(supervisor));
  const outcome = await r.run(script);
  expect(outcome.ok && `${outcome.value}\n` === r.read("expected")).toBe(true);
  expect([r.lines("count").length, r.notices]).toEqual([1, []]);
});

test("the supervisor enforces a timeout with no engine", async () => {
  const r = rig();
  const overrides = { command: { timeoutMs: 1000 } };
  const engine = r.engine([r.request(SLOW, overrides)]);
  const { supervisor } = await r.started();
  await engine.kill();
  await until(() => !alive(supervisor));
  expect(await r.run(SLOW, overrides)).toMatchObject({ reason: "timeout", tail: "before" });
});

test("a supervisor starts nothing for an engine that has died", async () => {
  const r = rig();
  const slow = `${r.root}/slow-supervisor.cjs`;
  const wait = `const fs = require("fs"); fs.writeFileSync("${r.cwd}/supervisor", String(process.pid)); while (!fs.existsSync("${r.cwd}/go"));`;
  writeFileSync(slow, `${wait} require(${JSON.stringify(r.options.supervisor)});`);
  r.options.supervisor = slow;
  const engine = r.engine([r.request("echo ran >> count")]);
  const supervisor = await r.pid("supervisor");
  await engine.kill();
  r.write("go");
  await until(() => !alive(supervisor));
  expect([r.spools(), r.lines("count")]).toEqual([[], []]);
});

test("an idle supervisor neither holds its engine nor outlives it", async () => {
  const r = rig();
  expect(await r.engine([]).done).toEqual([]);
  const [outcome] = (await r.engine([r.request("echo $PPID")]).done) as [{ value: string }];
  await until(() => !alive(Number(outcome.value)));
});

test("supervisors that race for the same attempts start each once", async () => {
  const r = rig();
  const engines = [r.units, createUnits(r.options), createUnits(r.options)];
  const names = Array.from({ length: 30 }, (_, index) => `item[${index}]`);
  const runAll = (units: typeof r.units) =>
    Promise.all(names.map((name) => units.command(r.request("echo $$ | tee -a count", { name }), r.control())));
  const [first, ...others] = await Promise.all(engines.map(runAll));
  for (const units of engines) units.close();
  expect(others).toEqual([first, first]);
  expect(r.lines("count")).toHaveLength(30);
});

// The second start fails if anything of the first still lives.
const LOST = `if [ -e child ]; then grep -qs '^State:.[^Z]' /proc/$(cat child)/status && exit 9; echo afresh; else
  echo partial; (setsid sh -c 'echo $$ > child; exec sleep 600' &); exec env -i sleep 600; fi`;

test.each(["with", "without"])(
  "when the supervisor dies %s its engine, the rest is ended before a new start",
  async (how) => {
    const r = rig();
    const engine = how === "with" ? r.engine([r.request(LOST)]) : undefined;
    const live = engine ? undefined : r.run(LOST);
    const { supervisor, root } = await r.started();
    await r.pid("child");
    await until(() => readLog(r.folder, r.key).entries.length > 0);
    await engine?.kill();
    process.kill(supervisor, "SIGKILL");
    expect(await (live ?? r.run(LOST))).toEqual({ ok: true, value: "afresh" });
    expect(alive(root)).toBe(false);
    expect(r.notices).toContainEqual(expect.stringContaining("possibly done"));
    expect(readLog(r.folder, r.key).entries.map(({ text }) => text)).toEqual(["partial\n", "afresh\n"]);
  },
);

test("a supervisor that dies while idle is replaced, and one that keeps dying is reported", async () => {
  const r = rig();
  await r.run("echo $PPID > supervisor");
  process.kill(await r.pid("supervisor"), "SIGKILL");
  expect(await r.run("echo fine", { name: "next" })).toEqual({ ok: true, value: "fine" });
  expect(r.notices).toEqual([]);
  await expect(r.run("kill -9 $PPID", { name: "killer" })).rejects.toMatchObject({ code: "KEEPER_FAILED" });
  const broken = createUnits({ ...r.options, supervisor: "/no/such/supervisor.cjs" });
  await expect(broken.command(r.request("true", { name: "x" }), r.control())).rejects.toMatchObject({
    code: "KEEPER_FAILED",
  });
});

test.each([0, 64])("a spool that cannot grow past %i blocks is a fault, and never a result", async (blocks) => {
  const r = rig();
  const script = "seq 100000";
  r.units.host.environment(r.request(script));
  expect(await r.engine([r.request(script)], `ulimit -f ${blocks}`).done).toEqual([{ rejected: "SPOOL_FAILED" }]);
  expect(await r.run(script)).toMatchObject({ ok: true, value: expect.stringMatching(/^1\n.*\n100000$/s) });
});

test.each<[string, (bytes: Buffer) => Buffer]>([
  ["empty", (bytes) => bytes.subarray(0, 0)],
  ["cut short", (bytes) => bytes.subarray(0, -1)],
  ["zeroed in the middle", (bytes) => bytes.fill(0, 4096, 8192)],
])("a spool left %s by power loss is not taken for a result", async (_how, damage) => {
  const r = rig();
  const script = "echo ran >> count; echo $PPID > supervisor; seq 10000";
  const whole = await r.run(script);
  const supervisor = await r.pid("supervisor");
  r.units.close();
  await until(() => !alive(supervisor));
  const spool = r.spools()[0] as string;
  writeFileSync(spool, damage(readFileSync(spool)));
  expect(await r.run(script)).toEqual(whole);
  expect(r.lines("count")).toHaveLength(2);
  expect(r.notices).toEqual([expect.stringContaining("possibly done")]);
});
