import { renameSync, rmSync } from "node:fs";
import { expect, test } from "vitest";
import { type Sandbox, sandbox, until } from "../support/pawl.ts";
import { startWorker } from "./workers.ts";

const FILE = ".pawl/tasks/beat.yml";
const EVERY_SECOND = [{ cron: "* * * * * *", inputs: { word: "given" } }];

const task = (run: string, schedule: unknown = EVERY_SECOND) =>
  JSON.stringify({ version: 4, run, inputs: { word: { type: "string", default: "" } }, schedule });

/** In one move, so that no tick reads half of it. */
function edit(box: Sandbox, text: string) {
  box.write({ draft: text });
  renameSync(box.path("draft"), box.path(FILE));
}

test("each tick runs the task as it is then, and one that does not load is a failed run", async () => {
  const box = sandbox({ [FILE]: task('grep -o given "$PAWL_CONTEXT" >> ran') });
  expect(await box.json("schedule", "list")).toEqual([]);
  const { stdout, stderr } = await box.run("schedule", "enable", "tasks/beat");
  expect(stdout).toContain("Enabled beat-");
  expect(stderr).toContain("No worker serves the queue default");

  const workers = await Promise.all([startWorker(box), startWorker(box)]);
  await until(() => box.lines("ran").includes("given"));
  edit(box, task("echo edited >> ran"));
  await until(() => box.lines("ran").includes("edited"));
  edit(box, "version: 4\nrnu: oops\n");
  const { id, error } = await until(async () => (await box.json("list", "--status", "failed"))[0]);
  expect(error).toMatchObject({ code: "TICK_FAILED", message: expect.stringContaining("rnu") });
  await until(
    () => workers.some(({ stderr }) => /fault The scheduled task tasks\/beat did not load/.test(stderr)),
    5000,
  );
  expect((await box.json("status", id)).next).toBe(null);
  expect(await box.json("logs", id)).toEqual([]);
  expect((await box.json("resume", id)).error.code).toBe("TICK_FAILED");
  expect(await box.json("schedule", "list")).toMatchObject([{ task: "tasks/beat", served: true }]);

  rmSync(box.path(FILE));
  expect(await box.json("schedule", "disable", FILE)).toHaveLength(1);
  expect(await box.json("schedule", "list")).toEqual([]);
});

test("enabling again makes the schedules those of the file", async () => {
  const three = [
    { cron: "0 3 * * *", timezone: "Asia/Tokyo" },
    { cron: "0 4 * * *", enabled: false },
    { cron: "@weekly" },
  ];
  const box = sandbox({ [FILE]: task("true", three) });
  const { schedules } = await box.json("schedule", "enable", FILE);
  expect(schedules).toMatchObject([{ nextAt: expect.stringContaining("T18:00:00") }, { cron: "@weekly" }]);
  edit(box, task("true", "0 5 * * *"));
  await box.run("schedule", "enable", "tasks/beat", "--queue", "night");
  expect(await box.json("schedule", "list")).toMatchObject([{ cron: "0 5 * * *", queue: "night" }]);
  edit(box, task("true", [{ cron: "0 5 * * *", enabled: false }]));
  expect(await box.run("schedule", "enable", FILE)).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("Disabled 1 schedule"),
  });
  expect(await box.json("schedule", "list")).toEqual([]);
  expect((await box.json("schedule", "enable", FILE)).error.code).toBe("SCHEDULE_INVALID");
  expect((await box.json("schedule", "disable", "other")).error.code).toBe("SCHEDULE_NOT_FOUND");
});

test("a service file holds the queue's name as text", async () => {
  const box = sandbox({ [FILE]: task("true", "0 5 * * *") });
  const print = async (manager: string) =>
    (await box.run("schedule", "enable", FILE, "--queue", 'a "b" %h $HOME <&>\\', "--service", manager)).stdout;
  expect(await print("systemd")).toContain('"worker" "--queue=a \\"b\\" %%h $$HOME <&>\\\\"\n');
  expect(await print("launchd")).toContain('<string>--queue=a "b" %h $HOME &#60;&#38;&#62;\\</string>');
});
