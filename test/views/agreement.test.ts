import { isDeepStrictEqual } from "node:util";
import fc from "fast-check";
import { expect, test } from "vitest";
import { source, useModel } from "../flow/project.ts";
import { type Running, sandbox, until } from "../support/pawl.ts";
import { facesOf } from "./faces.ts";

const SEEDS = Number(process.env.VIEW_SEEDS ?? 4);
const over = ["a", "b", "c"];

/** Goes on once the test has opened its door, so the test decides how far a run gets. */
const HELD = 'touch "at-$PAWL_STEP_ID$PAWL_ITEM"; until [ -e "open-$PAWL_STEP_ID$PAWL_ITEM" ]; do sleep 0.02; done';

const KINDS: Record<string, object> = {
  command: { run: HELD },
  prompt: {},
  prompts: { map: { over } },
  map: { run: HELD, map: { over, concurrency: 2 } },
  failing: { run: `${HELD}; [ $PAWL_ITEM != b ]`, map: { over, concurrency: 2 }, on_error: "continue" },
  flaky: { run: `${HELD}; test -e "seen-$PAWL_STEP_ID" || ! touch "seen-$PAWL_STEP_ID"` },
  asking: { run: "true", map: { over }, gate: { each: true, human: true } },
  signal: { wait: { signal: "go" } },
  queued: { run: HELD, map: { over, concurrency: 2, queue: "default" } },
  queuedPrompts: { map: { over, queue: "default" } },
  child: { uses: "./child.md" },
  children: { uses: "./child.md", map: { over: ["a", "b"] } },
};

const scripts = fc.record({
  steps: fc.array(fc.record({ kind: fc.constantFrom(...Object.keys(KINDS)), isBeside: fc.boolean() }), {
    minLength: 2,
    maxLength: 4,
  }),
  moves: fc.array(fc.constantFrom("on", "on", "on", "SIGKILL", "SIGINT", "cancel"), { minLength: 8, maxLength: 8 }),
});

test.each(fc.sample(scripts, { seed: 12, numRuns: SEEDS }))(
  "every face tells the same of random run %#",
  async ({ steps, moves }) => {
    const plan = steps.map(({ kind, isBeside }, index) => ({
      id: `s${index}`,
      ...KINDS[kind],
      ...(isBeside && { needs: [] }),
    }));
    const sections = steps.map(({ kind }, index) => (/prompt/i.test(kind) ? `## s${index}\nAnswer.\n` : ""));
    const box = sandbox({
      "w.md": source({ workspace: "none", steps: plan }, sections.join("")),
      "child.md": source([{ id: "ask" }, { id: "inner", run: HELD }], "## ask\nAnswer.\n"),
    });
    const model = await useModel(box, () => "Yes");
    const faces = await facesOf(box);
    let driver: Running = box.start("run", "w.md");
    let worker: Running | undefined;
    const { id } = await until(async () => (await box.json("list"))[0]);

    /** The run may be moving, so the others count only if `status` says the same before and after them. */
    async function compare() {
      for (let disagreements = 0; ; ) {
        const { run, steps: own } = await faces.status(id);
        const others = await faces.others(id, run.status);
        const after = await faces.status(id);
        if (!isDeepStrictEqual([run, own], [after.run, after.steps])) continue;
        const expected = { runs: { list: run, mcp: run, page: run, row: run }, steps: { mcp: own, page: own } };
        // It may also have moved and come back in between, but not again and again.
        if (!isDeepStrictEqual(others, expected) && ++disagreements < 5) continue;
        expect(others).toEqual(expected);
        return after.whole;
      }
    }

    async function goOn({ status, next, unserved }: any) {
      const doors = (await box.sh("ls | sed -n 's/^at-//p'")).stdout
        .split("\n")
        .filter((door) => door && !box.exists(`open-${door}`));
      if (status === "completed") return;
      if (doors.length > 0 && status === "running") box.write({ [`open-${doors[0]}`]: "" });
      else if (unserved && !worker) worker = box.start("worker");
      else if (next && !unserved) driver = box.spawn(["sh", "-c", `exec ${next}`]);
    }

    let run = await compare();
    for (let turn = 0; run.status !== "completed"; turn++) {
      const move = moves[turn] ?? "on";
      if (move === "on") await goOn(run);
      else if (move === "cancel") await box.run("cancel", id);
      else await driver.kill(move);
      run = await compare();
    }

    const spent = run.steps.reduce((sum: number, step: any) => sum + (step.usage?.tokens ?? 0), 0);
    expect([spent, run.usage.tokens <= 15 * model.requests.length]).toEqual([run.usage.tokens, true]);
    expect(run.tolerated ?? 0).toBe(steps.filter(({ kind }) => kind === "failing").length);
  },
);
