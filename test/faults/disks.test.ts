// The disks are small tmpfs mounts in a namespace of the test's own. Where the machine allows none, these are skipped.
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { awaits, BROKEN, HOLD, numbers, project, step } from "../flow/project.ts";
import { type Sandbox, until } from "../support/pawl.ts";
import { explained } from "./support.ts";

const [UNSHARE, NSENTER, MOUNT] = ["/usr/bin/unshare", "/usr/bin/nsenter", "/bin/mount"];
const PRIVATELY = ["--user", "--map-root-user", "--mount"];
const canMount =
  existsSync(NSENTER) && spawnSync(UNSHARE, [...PRIVATELY, MOUNT, "-t", "tmpfs", "none", "/mnt"]).status === 0;

/** Mounts a disk at this folder. Only the scripts that are given to its `sh` see it. */
async function disk(box: Sandbox, folder: string, size = "4m") {
  mkdirSync(folder, { recursive: true });
  const script = `${MOUNT} -t tmpfs -o size=${size} none "${folder}" && echo mounted && exec sleep 1000`;
  const holder = box.spawn([UNSHARE, ...PRIVATELY, "sh", "-c", script]);
  await until(() => holder.stdout);
  const enter = [NSENTER, `--target=${holder.pid}`, "--user", "--mount", "--preserve-credentials"];
  const sh = (command: string) => box.spawn([...enter, "sh", "-c", `cd "${box.cwd}"; ${command}`]).done;
  const remount = async (how: string) => explained(await sh(`${MOUNT} -o remount,${how} tmpfs "${folder}"`), 0);
  return { sh, remount };
}

const FILL = 'cat /dev/zero > "$PAWL_HOME/filler" 2> /dev/null || true';

describe.runIf(canMount)("a full disk", () => {
  test("under the database stops the run, and keeps the command that had ended", async () => {
    const box = project([step("first"), step("fill", FILL), step("last")]);
    const { sh, remount } = await disk(box, box.home);
    const next = explained(await sh("pawl run w.md"), 2, "STORE_FAILED", "disk is full", "Make room");
    expect((await sh("pawl status")).stdout).toContain(next);
    expect(await sh("pawl doctor")).toMatchObject({ code: 1, stdout: expect.stringContaining("no space left") });
    explained(await sh(next), 2, "disk is full");
    await remount("size=8m");
    expect(await sh(next)).toMatchObject({ code: 0, stdout: "last\n" });
    expect(box.lines("ran")).toEqual(["first", "fill", "last"]);
  });

  test("under the database leaves a command at work, for the resume to adopt", async () => {
    const fill = step("fill", `${awaits("slow")}; ${FILL}`, { needs: [] });
    const box = project([step("slow", `touch slow; ${HOLD}; echo done`), fill, step("last")]);
    const { sh, remount } = await disk(box, box.home);
    const next = explained(await sh("pawl run w.md"), 2, "STORE_FAILED");
    await remount("size=8m");
    box.write({ go: "" });
    expect(await sh(next)).toMatchObject({ code: 0, stdout: "last\n" });
    expect(box.lines("ran").sort()).toEqual(["fill", "last", "slow"]);
  });

  test("under a spool blocks the run, whatever retry and on_error say, and no part of the output counts", async () => {
    const keys = { retry: { max: 3 }, on_error: "continue" };
    const box = project([step("first"), step("loud", "seq 100000", keys)]);
    const { sh, remount } = await disk(box, `${box.home}/runs`, "128k");
    const next = explained(await sh("pawl run w.md"), 3, "SPOOL_FAILED", "no space left", "Make room");
    await remount("size=8m");
    expect((await sh(next)).stdout === `${numbers(100_001).slice(1).join("\n")}\n`).toBe(true);
    expect(box.lines("ran")).toEqual(["first", "loud", "loud"]);
  });

  test("under the output loses no result", async () => {
    const box = project([step("loud", "seq 10000")]);
    const { sh } = await disk(box, box.path("out"), "8k");
    const next = explained(await sh("pawl run w.md > out/result"), 2, "OUTPUT_FAILED", "no space left");
    expect((await sh(`${next} | wc -l`)).stdout.trim()).toBe("10000");
    expect(box.lines("ran")).toEqual(["loud"]);
  });

  // From too little for a database to nearly enough for the run. DISK_STEP=4 tries every size between.
  const stepKb = Number(process.env.DISK_STEP ?? 132);
  test.each(numbers(Math.ceil(400 / stepKb)).map((index) => 4 + index * stepKb))("of %i KiB", async (kb) => {
    const box = project([step("first"), step("each", "echo $PAWL_ITEM", { map: { over: numbers(30) } })]);
    const { sh, remount } = await disk(box, box.home, `${kb}k`);
    const stopped = await sh("pawl run w.md");
    const next = explained(stopped, stopped.code === 3 ? 3 : 2, /room|free space/);
    await remount("size=8m");
    const before = box.lines("ran");
    const { steps } = before.length > 0 ? (await sh("pawl status --json")).json : { steps: [] };
    expect((await sh(`${next ?? "pawl run w.md"} --json`)).json.output).toEqual(numbers(30).map(String));
    expect((await sh("pawl list --json")).json).toHaveLength(1);
    const after = box.lines("ran").slice(before.length);
    // Only items that were in flight can have been cut short.
    expect(after.filter((line) => before.includes(line)).length).toBeLessThanOrEqual(4);
    if (steps[0]?.status === "completed") expect(after).not.toContain("first");
  });
});

describe.runIf(canMount)("what is read-only", () => {
  const steps = [step("first"), step("second", `${BROKEN}; echo done`)];

  test("a disk is named, and the run goes on once it is writable", async () => {
    const box = project(steps);
    const { sh, remount } = await disk(box, box.home);
    const next = explained(await sh("pawl run w.md"), 1);
    box.write({ mended: "" });
    await until(() => box.processes().length === 1);
    await remount("ro");
    // Node's own SQLite removes the log at its exit, and then cannot even open the file.
    for (const command of [next, "pawl run w.md"]) explained(await sh(command), 2, /writable|can be written/);
    await remount("rw");
    expect([(await sh(next)).stdout, box.lines("ran")]).toEqual(["done\n", ["first", "second", "second"]]);
  });

  test.each([
    ["the database", "pawl.db", 2, "read-only"],
    ["the run's folder", "runs/*", 3, "permission denied"],
    ["the whole state", "", 2, "read-only"],
  ])("%s", async (_name, path, code, cause) => {
    const box = project(steps);
    // Root ignores modes, but not in a namespace in which it is nobody.
    const sh = (command: string) => box.spawn([UNSHARE, "--user", "sh", "-c", command]).done;
    const next = explained(await sh("pawl run w.md"), 1);
    await sh(`touch mended; chmod -R a-w "$PAWL_HOME"/${path}`);
    explained(await sh(next), code, cause, "writable");
    await sh('chmod -R u+w "$PAWL_HOME"');
    expect([(await sh(next)).stdout, box.lines("ran")]).toEqual(["done\n", ["first", "second", "second"]]);
  });
});
