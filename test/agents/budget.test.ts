import { expect, test } from "vitest";
import { workflow } from "../support/pawl.ts";
import { calls, claude, start } from "./agents.ts";

/** By Claude Code's own prices, which are not stated here, a call costs some cents. */
const WORK = { ...calls(claude.run("ls")), usage: { input: 10_000, output: 1000 } };

test("max_cost_usd stops Claude Code at work without prices, and with more it goes on", async () => {
  let raised = false;
  const { box, server } = await start(claude, () => (raised ? "Done." : WORK), {
    "work.md": workflow({ budget: { max_cost_usd: 0.2 }, steps: [{ id: "work" }] }, "## work\n\nWork.\n"),
  });

  const { error, usage } = await box.json("run", "work.md");

  expect(error.code).toBe("BUDGET_EXCEEDED");
  expect(usage.costUsd - usage.costUsd / server.requests.length).toBeLessThan(0.2);
  raised = true;
  const resumed = await box.json("resume", "--max-cost-usd", "1");
  expect(resumed).toMatchObject({ output: "Done.", usage: { costUsd: expect.closeTo(usage.costUsd, 2) } });
  expect(server.requests.at(-1).turn).toBeGreaterThan(0);
});

test("an agent that has spent its share goes on while the budget has room", async () => {
  const steps = [{ id: "work", map: { over: ["FIRST", "LONG", "SHORT"], concurrency: 3 } }];
  const script = ({ text, index }) => (text.includes("LONG") && index < 13 ? WORK : "Done.");
  const { box, server } = await start(claude, script, {
    "work.md": workflow({ budget: { max_cost_usd: 1 }, steps }, "## work\n\nWork.\n"),
  });

  const { output, usage } = await box.json("run", "work.md");

  expect([output, usage.tokens]).toEqual([["Done.", "Done.", "Done."], 11 * 11_000 + 3 * 15]);
  expect(server.requests.at(-1).text).toContain("interrupted");
});
