import { PassThrough } from "node:stream";
import { Terminal } from "@xterm/headless";
import fc from "fast-check";
import stringWidth from "string-width";
import { expect, test } from "vitest";
import { Channel } from "../../src/cli/channel.ts";
import { printResult } from "../../src/cli/context.ts";
import { liveDisplay } from "../../src/cli/live.ts";
import { follow } from "../../src/cli/progress.ts";
import { statusLines } from "../../src/cli/render/run.ts";
import { treeRows } from "../../src/cli/render/tree.ts";
import type { ProgressEntry, RunView } from "../../src/runs/index.ts";
import { AT, plain, runOf, step } from "./views.ts";

const seeded = { seed: 7, numRuns: 40 };
const error = { code: "UNIT_FAILED", message: "exited with 1" };
const update = (run: RunView, progress: ProgressEntry[] = [], last = false) => ({
  run,
  progress,
  elapsedMs: 0,
  last,
});

/** A channel into a terminal emulator. */
function terminal({ columns = 60, rows = 12, env = {} } = {}) {
  const emulator = new Terminal({ cols: columns, rows, convertEol: true, allowProposedApi: true });
  const stream = Object.assign(new PassThrough({ encoding: "utf8" }), { isTTY: true, columns, rows });
  let bytes = "";
  stream.on("data", (text) => {
    bytes += text;
    emulator.write(text);
  });
  const channel = new Channel(stream as unknown as NodeJS.WriteStream, env);
  const settle = async () => {
    await channel.flushed();
    await new Promise<void>((done) => emulator.write("", done));
  };
  return {
    channel,
    bytes: () => settle().then(() => bytes),
    /** The scrollback and the screen. */
    async text() {
      await settle();
      const buffer = emulator.buffer.active;
      const lines = Array.from({ length: buffer.length }, (_, row) => buffer.getLine(row)?.translateToString(true));
      return lines.join("\n").trimEnd();
    },
  };
}

const hostile = fc
  .array(
    fc.oneof(
      fc.constantFrom(
        "\x1b[2J",
        "\x1b]0;title\x07",
        "\x1b",
        "\x9b31m",
        "\r",
        "\n",
        "\b",
        "\t",
        "\u202e",
        "日本語",
        "🙂",
      ),
      fc.string({ unit: "binary", maxLength: 8 }),
    ),
    { maxLength: 30 },
  )
  .map((parts) => parts.join(""));

test("the tree shows a bar, units in flight, failed items and children", () => {
  const child = runOf([step("build", "completed"), step("go", "waiting", { waitingFor: { signal: "ship" } })], {
    id: "c1",
    workflow: "deploy",
    status: "waiting",
  });
  const run = runOf([
    step("files", "completed", { startedAt: AT, endedAt: "2030-01-01T00:00:01.250Z" }),
    step("review", "running", {
      startedAt: AT,
      try: 2,
      items: { total: 20, done: 10, failed: 1 },
      active: [{ name: "review[11]", item: "src/a.ts", activity: "Read src/a.ts", startedAt: AT }],
      failures: [{ index: 3, item: "src/b.ts", error }],
    }),
    step("ship", "waiting", { children: [child] }),
    step("tidy", "pending"),
  ]);
  const rows = treeRows(run, { now: Date.parse(AT) + 65_400, columns: 40 }, "");
  expect(plain(rows.map(({ line }) => line)).split("\n")).toEqual([
    "✓ files   1.3s",
    "● review  ━━━━━───── 10/20 1 failed  1m5s · try 2",
    "  src/a.ts  1m5s  Read src/a.ts",
    "  ✗ src/b.ts  review[3]: exited with 1",
    "◇ ship    waiting",
    "  ◇ deploy · c1",
    "    ✓ build",
    "    ◇ go     waiting for signal ship",
    "○ tidy",
  ]);
});

test("a frame fits any terminal and holds no control character, whatever the units say", async () => {
  const size = fc.record({ columns: fc.integer({ min: 2, max: 200 }), rows: fc.integer({ min: 1, max: 60 }) });
  const property = fc.asyncProperty(hostile, fc.nat(20), size, async (text, steps, { columns, rows }) => {
    const busy = {
      items: { total: 9, done: 2, failed: 1 },
      active: [{ name: "a", item: text, activity: text, startedAt: AT }],
      failures: [{ index: 0, item: text, error: { code: "X", message: text } }],
    };
    const run = runOf(
      Array.from({ length: steps }, (_, at) => step(`s${at}`, "running", busy)),
      { workflow: text },
    );
    const screen = terminal({ columns, rows, env: { NO_COLOR: "1" } });
    liveDisplay(screen.channel)(update(run));
    const lines = (await screen.bytes()).slice("\r".length).replaceAll("\x1b[K", "").split("\n");
    expect(lines.pop()).toBe("\x1b[J");
    expect(lines.length).toBeLessThan(rows);
    for (const line of lines) {
      expect(stringWidth(line)).toBeLessThanOrEqual(columns);
      expect(line).not.toMatch(/[\p{Cc}\u202e]/u);
    }
  });
  await fc.assert(property, seeded);
});

test("a short screen keeps the running step and the summary", async () => {
  const steps = Array.from({ length: 50 }, (_, at) =>
    step(`s${at}`, at < 30 ? "completed" : at > 30 ? "pending" : "running"),
  );
  const screen = terminal({ rows: 10 });
  liveDisplay(screen.channel)(update(runOf(steps)));
  expect(await screen.text()).toMatch(/s30 .*s31.*… 45 more.*running · 0s · 3 units · 12\.4k tokens · cost unknown$/s);
});

test("redrawing leaves no old rows behind, and keeps notices above the frame", async () => {
  const screen = terminal({ rows: 8 });
  const display = liveDisplay(screen.channel);
  const active = Array.from({ length: 9 }, (_, at) => ({ name: "a", item: `${"長".repeat(50)}${at}`, startedAt: AT }));
  display(update(runOf([step("review", "running", { active })])));
  display(update(runOf([step("review", "running")]), [{ type: "notice", at: AT, path: ["review"], text: "adopted" }]));
  display(update(runOf([step("review", "completed")], { status: "completed" }), [], true));
  expect(await screen.text()).toBe("! review adopted\nreview · r1\n  ✓ review");
});

test.each([
  [{}, true],
  [{ NO_COLOR: "" }, true],
  [{ NO_COLOR: "1" }, false],
  [{ TERM: "dumb" }, false],
])("with %j, colour on a terminal is %s", async (env, colored) => {
  const screen = terminal({ env });
  screen.channel.print(statusLines(runOf([], { status: "failed", error })));
  expect((await screen.bytes()).includes("\x1b[31m")).toBe(colored);
});

test("a result on a terminal is sanitized, and JSON there keeps its value", async () => {
  const property = fc.asyncProperty(hostile, async (text) => {
    const [asText, asJson] = [terminal(), terminal()];
    printResult({ json: false, out: asText.channel }, text);
    printResult({ json: false, out: asJson.channel }, [text]);
    expect((await asText.bytes()) + (await asJson.bytes())).not.toMatch(/(?![\n\t])[\p{Cc}\u202e]/u);
    expect(JSON.parse(await asJson.bytes())).toEqual([text]);
  });
  await fc.assert(property, seeded);
});

test("a display that throws is reported, and does not reject", async () => {
  const screen = terminal({ columns: 100 });
  const progress = await follow({ refresh: async () => ({ run: {} as RunView, progress: [] }) }, screen.channel);
  await progress.stop();
  expect(await screen.text()).toContain("Progress cannot be shown, and the run goes on");
});

test("a notice that wraps leaves nothing of the old frame beside it", async () => {
  const screen = terminal({ columns: 30 });
  const display = liveDisplay(screen.channel);
  const run = runOf([step("a-step-with-a-long-name", "pending")]);
  display(update(run));
  display(update(run, [{ type: "notice", at: AT, path: ["a"], text: `${"x".repeat(26)}end` }]));
  expect((await screen.text()).split("\n").slice(1, 3)).toEqual(["end", "review · r1"]);
});

test("a narrow screen keeps the end of an item, and a short one shows no item without its step", async () => {
  const active = [{ name: "a", item: `src/${"deep/".repeat(20)}last.ts`, startedAt: AT }];
  const failures = [{ index: 0, item: "orphan", error }];
  const steps = [step("done", "completed", { failures }), step("now", "running", { active })];
  const screen = terminal({ columns: 40, rows: 8 });
  liveDisplay(screen.channel)(update(runOf([...steps, step("x", "pending"), step("y", "pending")])));
  expect(await screen.text()).toMatch(/src\/.*….*last\.ts/);
  expect(await screen.text()).not.toContain("orphan");
});
