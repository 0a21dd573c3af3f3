import { spawn } from "node:child_process";
import { closeSync, mkdirSync, openSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { readLog } from "../../src/process/logs.ts";
import { appendRecord } from "../../src/process/spool.ts";
import { endProcesses } from "../../src/process/stop.ts";
import { alive, gate, rig, until } from "./rig.ts";

const stray = (name: string, prefix: string, first = ":") =>
  `${prefix} sh -c '${first}; echo $$ > ${name}; exec sleep 600' &`;
const STRAYS = ["deaf", "session", "orphan", "bare", "bareOrphan", "stopped"];
const UNRULY = `[ -e again ] && exec echo afresh
  echo partial
  ${stray("deaf", "", 'trap "" TERM')}
  ${stray("session", "setsid")}
  (${stray("orphan", "setsid")})
  ${stray("bare", "env -i setsid", 'trap "" TERM')}
  (${stray("bareOrphan", "env -i")})
  sh -c 'echo $$ > stopped; kill -STOP $$' &
  trap 'exit 0' TERM; wait`;

function bystander(env = {}) {
  const child = spawn("/bin/sleep", ["600"], { env, detached: true, stdio: "ignore" });
  onTestFinished(() => void child.kill("SIGKILL"));
  return child.pid as number;
}

test.each(["own", "adopted"])("an abort ends all of an %s attempt, which later starts afresh", async (whose) => {
  const r = rig();
  const sibling = r.run(`${gate("again")}; echo spared`, { name: "sibling" });
  if (whose === "adopted") {
    const engine = r.engine([r.request(UNRULY)]);
    await r.pid("stopped");
    await engine.kill();
  }
  const controller = new AbortController();
  const outcome = r.run(UNRULY, {}, controller.signal);
  const pids = await Promise.all(STRAYS.map(r.pid));
  controller.abort("interrupted");
  await expect(outcome).rejects.toBe("interrupted");
  expect(pids.filter(alive)).toEqual([]);
  r.write("again");
  expect(await r.run(UNRULY)).toEqual({ ok: true, value: "afresh" });
  expect(await sibling).toEqual({ ok: true, value: "spared" });
  expect(readLog(r.folder, r.key).entries.map(({ text }) => text)).toEqual(["partial\n", "afresh\n"]);
  expect(r.notices.join()).not.toContain("possibly done");
});

test("an abort that comes before the supervisor has booted leaves nothing running", async () => {
  const r = rig();
  const controller = new AbortController();
  const outcome = r.run("sleep 600", {}, controller.signal);
  controller.abort("interrupted");
  await expect(outcome).rejects.toBe("interrupted");
  expect(alive((await r.started()).root)).toBe(false);
  await expect(r.run("true", { name: "later" }, controller.signal)).rejects.toBe("interrupted");
  expect(r.spools()).toHaveLength(1);
});

test("a process that exited just before an abort keeps its result", async () => {
  const r = rig();
  const script = `echo ran >> count; ${gate("go")}; echo done`;
  const controller = new AbortController();
  const outcome = r.run(script, {}, controller.signal);
  const { supervisor, root } = await r.started();
  process.kill(supervisor, "SIGSTOP");
  r.write("go");
  await until(() => !alive(root));
  controller.abort("interrupted");
  await expect(outcome).rejects.toBe("interrupted");
  await endProcesses(r.folder, ["run"]);
  process.kill(supervisor, "SIGCONT");
  expect(await r.run(script)).toEqual({ ok: true, value: "done" });
  expect(r.lines("count")).toHaveLength(1);
});

test.each(["lives", "is dead"])("a run's processes are ended with no engine when the supervisor %s", async (state) => {
  const r = rig();
  const engine = r.engine([r.request(UNRULY)]);
  const { supervisor, root } = await r.started();
  const pids = [root, ...(await Promise.all(STRAYS.map(r.pid)))];
  const other = r.run(`${gate("again")}; echo spared`, { runId: "run2" });
  const spared = bystander({ PAWL_RUN_ID: "run", NOT_PAWL_SPOOL: r.spools()[0] });
  await engine.kill();
  if (state === "is dead") process.kill(supervisor, "SIGKILL");
  symlinkSync(r.folder, join(r.root, "link"));
  await endProcesses(join(r.root, "link"), ["run", "unknown"]);
  expect([...pids, spared].filter(alive)).toEqual([spared]);
  r.write("again");
  expect(await r.run(UNRULY)).toEqual({ ok: true, value: "afresh" });
  expect(await other).toEqual({ ok: true, value: "spared" });
  expect(r.notices).toEqual([]);
});

test("a live engine sees no failure when its process is ended from outside", async () => {
  const r = rig();
  const controller = new AbortController();
  const outcome = r.run("echo ran >> count; sleep 600", {}, controller.signal);
  await until(() => r.read("count"));
  await endProcesses(r.folder, ["run"]);
  await until(() => readLog(r.folder, r.key).ended);
  controller.abort("canceled");
  await expect(outcome).rejects.toBe("canceled");
  expect(r.lines("count")).toHaveLength(1);
});

test("ending a run ends what its finished units left behind, and keeps their results", async () => {
  const r = rig();
  const script = "sleep 600 >/dev/null 2>&1 & echo $! | tee server";
  const outcome = await r.run(script);
  await endProcesses(r.folder, ["run"]);
  expect(alive(await r.pid("server"))).toBe(false);
  expect(await r.run(script)).toEqual(outcome);
});

test("a pid that now belongs to another process is left alone", async () => {
  const r = rig();
  const pid = bystander();
  mkdirSync(join(r.folder, "run"), { recursive: true });
  const fd = openSync(join(r.folder, "run", "old.1.0.spool"), "w");
  for (const kind of ["supervisor", "process"] as const)
    appendRecord(fd, kind, JSON.stringify({ pid, started: "earlier" }));
  closeSync(fd);
  await endProcesses(r.folder, ["run"]);
  expect(alive(pid)).toBe(true);
});
