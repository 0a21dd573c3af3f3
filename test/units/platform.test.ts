// The first tests pass on every system. The rest take other systems' routes on Linux.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { describe, expect, onTestFinished, test } from "vitest";
import { platform } from "../../src/base/platform/index.ts";
import { linux } from "../../src/base/platform/linux.ts";
import { macos } from "../../src/base/platform/macos.ts";
import type { Platform } from "../../src/base/platform/types.ts";
import { windows } from "../../src/base/platform/windows.ts";
import { identify, type ProcessId, stateOf } from "../../src/base/process.ts";
import { endTree } from "../../src/process/tree.ts";
import { built, until, workflow } from "../support/pawl.ts";

const isLinux = process.platform === "linux";

function scratch() {
  const folder = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "pawl-platform-")));
  onTestFinished(() => fs.rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  return folder;
}

/** Runs one command as a workflow, in a Pawl that believes it is on this system. */
function runOn(system: string) {
  const cwd = scratch();
  const run = [process.execPath, "-e", "fs.writeFileSync('ran', ''); console.log('hello')"];
  fs.writeFileSync(join(cwd, "flow.md"), workflow({ steps: [{ id: "greet", run }] }));
  // The binding for SQLite is chosen by the real system.
  const pretend = `process.getBuiltinModule("module").createRequire(process.argv[1])("@photostructure/sqlite");
    Object.defineProperty(process, "platform", { value: "${system}" })`;
  fs.writeFileSync(join(cwd, "pretend.mjs"), pretend);
  const args = ["--import", pathToFileURL(join(cwd, "pretend.mjs")).href, built("pawl"), "run", "flow.md", "--json"];
  const env = { HOME: cwd, PAWL_HOME: join(cwd, "state") };
  return new Promise<any>((resolve) =>
    execFile(process.execPath, args, { cwd, env }, (_, stdout) =>
      resolve({ ...JSON.parse(stdout), ran: fs.existsSync(join(cwd, "ran")) }),
    ),
  );
}

function start(argv: string[], env = {}) {
  const child = spawn(argv[0] as string, argv.slice(1), { env: { PATH: "/usr/bin:/bin", ...env }, detached: true });
  onTestFinished(() => void child.kill("SIGKILL"));
  return child;
}

const IDLE = [process.execPath, "-e", "setTimeout(() => {}, 60_000)"];

function become(other: Partial<Platform>) {
  const real = { ...platform };
  Object.assign(platform, other);
  onTestFinished(() => void Object.assign(platform, real));
}

/** procps spells -E as `e`. */
function becomeMacos() {
  const ps = join(scratch(), "ps");
  fs.writeFileSync(ps, '#!/bin/sh\n[ "$1" != -E ] || { shift; set -- "$@" e; }\nexec /bin/ps "$@"\n', { mode: 0o755 });
  become(macos(ps));
}

test.runIf(process.platform !== "win32")("a command runs", async () => {
  expect(await runOn(process.platform)).toMatchObject({ status: "completed", output: "hello", ran: true });
});

test("Windows refuses a command before it starts, and names a way on", async () => {
  const { status, error, ran } = await runOn("win32");
  expect({ status, code: error.code, ran }).toEqual({ status: "blocked", code: "PLATFORM_UNSUPPORTED", ran: false });
  expect(error.hint).toContain("WSL");
});

test("each system has its own folders", () => {
  expect(linux.folders("/h", { XDG_STATE_HOME: "/s" })).toEqual({
    config: join("/h/.config/pawl"),
    state: join("/s/pawl"),
  });
  expect(macos().folders("/h", {}).state).toBe(join("/h/Library/Application Support/pawl"));
  expect(windows.folders("/h", { APPDATA: "/r" })).toEqual({
    config: join("/r/pawl"),
    state: join("/h/AppData/Local/pawl"),
  });
});

test("a process that cannot be looked at is not taken for dead", async () => {
  const child = start(IDLE);
  const id = identify(child.pid as number) as ProcessId;
  become(macos(join(scratch(), "missing")));
  expect(stateOf(id)).toBe("alive");
  child.kill("SIGKILL");
  await once(child, "exit");
  expect(stateOf(id)).toBe("gone");
});

describe.each([
  { route: "this system", can: process.platform !== "win32", prepare() {} },
  { route: "ps, as on macOS", can: isLinux && fs.existsSync("/bin/ps"), prepare: becomeMacos },
])("through $route", ({ can, prepare }) => {
  test.runIf(can)("a process is alive, stopped and gone, and an earlier one with its pid is gone", async () => {
    prepare();
    const child = start(IDLE);
    const id = identify(child.pid as number) as ProcessId;
    expect([stateOf(id), stateOf({ ...id, started: "earlier" })]).toEqual(["alive", "gone"]);
    child.kill("SIGSTOP");
    await until(() => stateOf(id) === "stopped");
    child.kill("SIGKILL");
    await once(child, "exit");
    expect(stateOf(id)).toBe("gone");
  });

  test.runIf(can)("a tree is ended with its orphans and all that bear its mark, and nothing else", async () => {
    prepare();
    const runs = join(scratch(), "Application Support");
    const root = start(["sh", "-c", "(sleep 60 & echo $!); exec sleep 60"]);
    const orphan = Number(String(await once(root.stdout, "data")));
    const marked = start(IDLE, { PAWL_SPOOL: `${runs}/a/unit.spool` });
    const other = start(IDLE, { PAWL_SPOOL: `${runs}/ab/unit.spool` });
    await endTree([identify(root.pid as number) as ProcessId], [`${runs}/a/`]);
    const alive = [root.pid, orphan, marked.pid, other.pid].map((pid) => identify(pid as number) !== undefined);
    expect(alive).toEqual([false, false, false, true]);
  });
});
