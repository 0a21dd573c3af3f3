// Times are only ever compared with other times of the same run, so a slow machine changes no result.
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { BROKEN, HOLD, project, step } from "../flow/project.ts";
import { type Sandbox, sandbox, until } from "../support/pawl.ts";
import { program, startUi } from "../web/support.ts";

/** Makes a stop long enough to be drawn. */
const AWAY_MS = 100;

async function interrupted(signal: NodeJS.Signals) {
  const box = project([step("work", `echo begun; ${HOLD}; touch over`)]);
  const running = box.start("run", "w.md");
  const { id } = await until(
    async () =>
      (await box.json("status")).steps?.[0].active?.length && box.lines("ran").length > 0 && box.json("status"),
  );
  await running.kill(signal);
  return { box, id };
}

async function timelineOf(box: Sandbox, run: string) {
  const timeline = await (await startUi(box)).call("timeline", { run });
  return { ...timeline, row: (id: string) => timeline.rows.find(({ step }: any) => step === id) };
}

test("a command that Ctrl-C ended has two executions with a stop between them, which is not its time", async () => {
  const { box, id } = await interrupted("SIGINT");
  await sleep(AWAY_MS);
  box.write({ go: "" });
  const { steps } = await box.json("resume", id);

  const { row, stops } = await timelineOf(box, id);
  const [first, second] = row("work").tracks.flat();
  expect([first.ending, second.ending, stops.length]).toEqual(["interrupted", undefined, 1]);
  expect([first.end <= stops[0].start, second.start >= stops[0].end]).toEqual([true, true]);
  expect(row("work").ms).toBe(first.end - first.start + (second.end - second.start));
  expect(steps[0].stoppedMs).toBe(stops[0].end - stops[0].start);
  expect((await box.run("logs", id)).stdout).toBe("==> work <==\nbegun\n==> work (execution 2) <==\nbegun\n");
});

test("a command that outlived a kill ends when it really did, and not at the resume", async () => {
  const { box, id } = await interrupted("SIGKILL");
  box.write({ go: "" });
  await until(() => box.exists("over") && box.processes().length === 0);
  const overAt = Date.now();
  await sleep(AWAY_MS);
  const resumed = await box.json("resume", id);

  const { row, stops } = await timelineOf(box, id);
  const [bar, ...others] = row("work").tracks.flat();
  expect([others, bar.ending, box.lines("ran")]).toEqual([[], undefined, ["work"]]);
  // Only the moment between finding the result and recording it is added.
  expect(bar.end - overAt).toBeLessThan(Date.parse(resumed.updatedAt) - stops[0].end);
  expect(resumed.steps[0].stoppedMs).toBeGreaterThanOrEqual(stops[0].end - overAt);
});

test("an `if: failed` step has its own time, and is off the critical path of the resumed run", async () => {
  const box = project([step("send", BROKEN), step("tell", "true", { if: "failed" })]);
  const { id } = await box.json("run", "w.md");
  await sleep(AWAY_MS);
  box.write({ mended: "" });
  await box.run("resume", id);

  const { row, stops } = await timelineOf(box, id);
  expect(row("tell").end).toBeLessThanOrEqual(stops[0].start);
  expect([row("tell").isCritical, row("send").isCritical]).toEqual([false, true]);
});

test("steps in code start when they did, the critical path is the longer chain, and a sleep that lost a race is canceled", async () => {
  const body = `
    const began = (name, before) => step.run({ name }, async () => { const at = Date.now(); await before; await new Promise((wake) => setTimeout(wake, 90)); return at; });
    const short = began("b1");
    const long = began("a1", short).then(() => began("a2"));
    await Promise.race([long, step.sleep("limit", "1h")]);`;
  const box = sandbox({ "job.mjs": program(body) });
  await box.sh("node job.mjs");
  const [{ id }] = await box.json("list", "--all");
  const { steps } = await box.json("status", id);

  const { rows, row } = await timelineOf(box, id);
  expect(steps.find((each: any) => each.id === "limit").status).toBe("canceled");
  expect(rows.filter(({ isCritical }: any) => isCritical).map(({ step }: any) => step)).toEqual(["a1", "a2"]);
  // A timer may fire a millisecond early.
  for (const name of ["a1", "a2", "b1"]) expect(row(name).ms).toBeGreaterThanOrEqual(88);
});
