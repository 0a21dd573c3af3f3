import { execSync } from "node:child_process";
import { chmodSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { readLog } from "../../src/process/logs.ts";
import { alive, gate, rig, until } from "./rig.ts";

const MIB = 2 ** 20;

describe.each(["libc", "node"] as const)("started by %s", (spawner) => {
  test("stdout is the result, and stderr is not", async () => {
    expect(await rig({}, spawner).run("echo a; echo b >&2; sleep 0.05; echo c; echo")).toEqual({
      ok: true,
      value: "a\nc",
    });
  });

  test("a large result keeps every character that a read may split", async () => {
    const r = rig({}, spawner);
    const text = "aé€😀".repeat(500_000);
    r.write("big", text);
    const outcome = await r.run("cat big");
    expect(outcome.ok && outcome.value === text).toBe(true);
  });

  test("output that follows the exit closely is part of the result", async () => {
    const r = rig({}, spawner);
    const outcome = await r.run("echo first; (while kill -0 $$ 2>/dev/null; do :; done; echo late) &");
    expect(outcome).toEqual({ ok: true, value: "first\nlate" });
    expect(r.notices).toEqual([]);
  });

  test("a server left in the background can still print after its supervisor has gone", async () => {
    const r = rig({}, spawner);
    const script = `echo $PPID > supervisor; (${gate("go")}; seq 100000; seq 100000 >&2; echo served > done) & echo started`;
    expect(await r.run(script)).toEqual({ ok: true, value: "started" });
    expect(r.notices).toEqual([expect.stringContaining("left a process running")]);
    expect(await r.run("echo next", { name: "next" })).toEqual({ ok: true, value: "next" });
    const supervisor = await r.pid("supervisor");
    r.units.close();
    await until(() => !alive(supervisor));
    r.write("go");
    await until(() => r.read("done"));
  });

  test("says why a command cannot start, and goes on", async () => {
    const r = rig({}, spawner);
    r.write("plain");
    const cases = [
      [{ argv: ["no-such-program"] }, "no-such-program"],
      [{ argv: ["./plain"] }, "permission denied"],
      [{ cwd: "missing" }, "missing does not exist"],
      [{ cwd: "plain" }, "plain does not exist"],
      [{ argv: ["echo", "a\0b"] }, "Cannot start echo"],
    ] as const;
    for (const [index, [command, words]] of cases.entries()) {
      const outcome = await r.run("true", { attempt: index + 1, command: command as object });
      expect(outcome).toMatchObject({ ok: false, reason: "spawn_failed", message: expect.stringContaining(words) });
    }
    expect(await r.run("echo fine", { name: "other" })).toEqual({ ok: true, value: "fine" });
  });

  test("finds a program on the command's own PATH, past a file that cannot run, and with no #! line", async () => {
    const r = rig({}, spawner);
    r.write("first/tool");
    r.write("second/tool", 'echo "found $1"');
    chmodSync(join(r.cwd, "second/tool"), 0o755);
    const outcome = await r.run("", { command: { argv: ["tool", "é 😀"] }, env: { PATH: "missing:first:second" } });
    expect(outcome).toEqual({ ok: true, value: "found é 😀" });
  });

  test("a process leads a session, with no signal ignored or blocked and nothing of the supervisor's open", async () => {
    const r = rig({}, spawner);
    const argv = ["cat", "/proc/self/status"];
    const { value } = (await r.run("", { command: { argv } })) as any;
    expect(value).toMatch(/^SigBlk:\s+0+\nSigIgn:\s+0+$/m);
    expect(value).toMatch(/^Pid:\s+(\d+)$.*^NSsid:\s+\1$/ms);
    const listOpen = "ls /proc/$$/fd; true";
    const inherited = execSync(listOpen, { encoding: "utf8" }).trim();
    expect(await r.run(listOpen, { attempt: 2 })).toEqual({ ok: true, value: inherited });
  });

  test("tells an exit code from a signal", async () => {
    const r = rig({}, spawner);
    expect(await r.run("exit 255")).toMatchObject({ message: "The command exited with code 255." });
    expect(await r.run("kill -ABRT $$", { attempt: 2 })).toMatchObject({
      message: "The command was ended by SIGABRT.",
    });
  });

  test("feeds more input than a pipe holds, whether or not it is read", async () => {
    const r = rig({}, spawner);
    const feed = (name: string, ...argv: string[]) =>
      r.units.host.run({ ...r.key, name }, { argv, cwd: r.cwd, env: {}, stdin: "x".repeat(MIB) }, r.control());
    expect((await feed("read", "wc", "-c")).stdout.trim()).toBe(String(MIB));
    expect(await feed("unread", "true")).toMatchObject({ code: 0 });
  });

  test("many commands at once each get their own output", async () => {
    const r = rig({}, spawner);
    const indexes = Array.from({ length: 60 }, (_, index) => index);
    for (const round of ["a", "b"]) {
      const run = (index: number) => r.run(`sleep 0.0${index % 3}; echo ${round}${index}`, { name: round + index });
      expect(await Promise.all(indexes.map(run))).toEqual(indexes.map((index) => ({ ok: true, value: round + index })));
    }
  });
});

test("/dev/stdout and /dev/stderr can be opened, and stdin is empty", async () => {
  const outcome = await rig().run("set -e; cat; echo a > /dev/stdout; echo b > /dev/stderr; echo c > /dev/stdout");
  expect(outcome).toEqual({ ok: true, value: "a\nc" });
});

test("a failure has its code or signal, and the last lines", async () => {
  const r = rig();
  const outcome = await r.run("seq 100 >&2; exit 3");
  const tail = Array.from({ length: 20 }, (_, index) => 81 + index).join("\n");
  expect(outcome).toEqual({ ok: false, reason: "non_zero_exit", message: "The command exited with code 3.", tail });
  expect(await r.run("kill -9 $$", { attempt: 2 })).toMatchObject({ message: "The command was ended by SIGKILL." });
});

test("a timeout ends the whole tree and keeps the partial log, even if the command then exits 0", async () => {
  const r = rig();
  const script = "trap 'exit 0' TERM; echo writing the report now; setsid sleep 600 & echo $! > child; wait";
  const outcome = await r.run(script, { command: { timeoutMs: 1000 } });
  expect(outcome).toMatchObject({ ok: false, reason: "timeout", tail: "writing the report now" });
  expect(alive(await r.pid("child"))).toBe(false);
  expect(readLog(r.folder, r.key).entries).toMatchObject([{ stream: "stdout", text: "writing the report now\n" }]);
});

test("time in which everything was stopped does not count against a timeout", async () => {
  const r = rig();
  const outcome = r.run(`${gate("go")}; sleep 0.2; echo done`, { command: { timeoutMs: 2500 } });
  const { supervisor, root } = await r.started();
  for (const pid of [supervisor, -root]) process.kill(pid, "SIGSTOP");
  await new Promise((resolve) => setTimeout(resolve, 2700));
  r.write("go");
  for (const pid of [supervisor, -root]) process.kill(pid, "SIGCONT");
  expect(await outcome).toEqual({ ok: true, value: "done" });
});

test("a result may reach the limit, and an endless one fails by name", async () => {
  const r = rig();
  const full = await r.run(`yes abc | head -c ${64 * MIB}`);
  expect(full.ok && (full.value as string).length).toBe(64 * MIB - 1);
  expect(await r.run(`yes | head -c ${64 * MIB + 1}`, { attempt: 2 })).toMatchObject({ reason: "result_too_large" });
  expect(await r.run("yes", { attempt: 3 })).toMatchObject({ reason: "result_too_large" });
});

test("a flood on stderr is bounded on disk and in memory, and its end is kept", async () => {
  const r = rig();
  const outcome = await r.run(`echo $PPID > supervisor; yes | head -c ${400 * MIB} >&2; echo the cause >&2; exit 1`);
  expect(outcome).toMatchObject({ reason: "non_zero_exit", tail: expect.stringMatching(/y\nthe cause$/) });
  expect(statSync(r.spools()[0] as string).size).toBeLessThan(66 * MIB);
  const status = readFileSync(`/proc/${await r.pid("supervisor")}/status`, "utf8");
  expect(Number(/VmHWM:\s*(\d+)/.exec(status)?.[1]) * 1024).toBeLessThan(200 * MIB);
});

test("a script is written out and run in the command's folder", async () => {
  const r = rig();
  r.write("sub/file");
  const script = { name: "scripts/where.sh", text: 'echo "$(echo $0 | tail -c 9) $PWD $(ls)"' };
  const outcome = await r.run("", { command: { argv: ["sh"], script, cwd: "sub" } });
  expect(outcome).toEqual({ ok: true, value: `where.sh ${join(r.cwd, "sub")} file` });
});

test("a check passes on 0, rejects with what it printed, and fails when it cannot run", async () => {
  const r = rig();
  const check = (attempt: number, script: string, command = {}) =>
    r.units.check(r.request(script, { attempt, command }), r.control());
  expect(await check(1, "echo noise")).toEqual({ ok: true, value: { passed: true } });
  expect(await check(2, "echo 2 failed; echo boom >&2; exit 1")).toEqual({
    ok: true,
    value: { passed: false, feedback: "The command exited with code 1.\n2 failed\nboom" },
  });
  expect(await check(3, "", { argv: ["no-such-program"] })).toMatchObject({ ok: false, reason: "spawn_failed" });
  expect(await check(4, "seq 100000; exit 1")).toMatchObject({
    value: { feedback: expect.stringMatching(/earlier output is left out.*\n100000$/s) },
  });
});

test("an engine can feed stdin and follow stdout, and a later one sees it from the first byte", async () => {
  const r = rig();
  const stdin = "prompt ".repeat(100_000);
  const spec = {
    argv: ["sh", "-c", `wc -c; echo oops >&2; ${gate("go")}; echo end`],
    cwd: r.cwd,
    env: r.options.env,
    stdin,
  };
  const seen = ["", ""];
  const follow = (index: number) =>
    r.units.host.run(r.key, spec, r.control(), {
      onOutput(stream, text) {
        if (stream === "stdout") seen[index] += text;
      },
    });
  const first = follow(0);
  await until(() => seen[0] === "700000\n");
  const second = follow(1);
  await until(() => seen[1] === "700000\n");
  r.write("go");
  expect(await first).toMatchObject({ code: 0, stdout: "", tail: "oops" });
  expect(await second).toEqual(await first);
  expect(seen).toEqual(["700000\nend\n", "700000\nend\n"]);
});

test("a log can be followed by its cursor", async () => {
  const r = rig();
  expect(readLog(r.folder, r.key)).toMatchObject({ entries: [], ended: true });
  const outcome = r.run(`echo one; ${gate("go")}; echo two >&2`);
  await until(() => readLog(r.folder, r.key).entries.length > 0);
  const first = readLog(r.folder, r.key);
  expect(first).toMatchObject({ entries: [{ stream: "stdout", text: "one\n" }], ended: false });
  r.write("go");
  await outcome;
  const second = readLog(r.folder, r.key, first.cursor);
  expect(second).toMatchObject({ entries: [{ stream: "stderr", text: "two\n" }], ended: true });
  expect(readLog(r.folder, r.key, second.cursor)).toMatchObject({ entries: [], ended: true });
});
