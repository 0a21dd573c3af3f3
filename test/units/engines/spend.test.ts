import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { loadPlan } from "../../../src/library/workflows/index.ts";
import { knowsCost } from "../../../src/plan/cost.ts";
import { AGENTS, TRAITS } from "../../../src/plan/platforms.ts";
import { sandbox, workflow } from "../../support/pawl.ts";
import { model, request, unitsFor } from "./harness.ts";

test.each(["openai", "anthropic"] as const)("%s is charged by the stated prices, for both asks", async (provider) => {
  const usage = { input: 1000, cached: 2000, output: 100 };
  const { prompt } = await model(provider, ({ turn }) => ({ text: turn ? "1" : "One", usage }));
  const choice = { ...request.choice, prices: { input: 3, cacheRead: 0.3, output: 15 } };
  expect(await prompt({ choice, output: { type: "number" } })).toEqual({
    ok: true,
    value: 1,
    tokens: 6200,
    costUsd: 0.0102,
  });
  expect(await prompt()).not.toHaveProperty("costUsd");
});

test("prices hold for an engine's own model only", async () => {
  const steps = [{ id: "a" }, { id: "b", model: "alias" }, { id: "c", model: "large" }, { id: "d", engine: "claude" }];
  const box = sandbox({
    "pawl.yaml": JSON.stringify({
      engines: { coder: { kind: "agent", platform: "codex", model: "small", prices: { input: 1, output: 2 } } },
      defaults: { engine: "coder" },
      modelAliases: { alias: { "*": "small" } },
    }),
    "work.md": workflow({ steps }, steps.map(({ id }) => `## ${id}\n\nWork.\n`).join("\n")),
  });
  const { plan } = await loadPlan("work.md", box);
  const choices = plan.steps.map((step: any) => step.unit.engine);
  expect(choices.map((choice) => knowsCost(plan.engines[choice.name], choice))).toEqual([true, true, false, true]);
});

test("a running total is charged once, in whatever order attempts go on from each other and are replayed", async () => {
  const box = sandbox({
    agent: `#!/bin/sh
      echo call >> calls
      echo '{"type":"thread.started","thread_id":"s"}'
      echo '{"type":"item.completed","item":{"type":"agent_message","text":"Done."}}'
      echo '{"type":"turn.completed","usage":{"input_tokens":'$(($(wc -l < calls) * 100))'}}'`,
  });
  const { prompt } = unitsFor(box, { kind: "agent", platform: "codex", bin: box.path("agent"), args: [] });
  const attempts = [
    {},
    { name: "work@2", continues: "work" },
    { name: "work@2", continues: "work", attempt: 2 },
    { name: "work@2", continues: "work@2", attempt: 3 },
  ];
  for (const attempt of [...attempts, ...attempts]) expect(await prompt(attempt)).toMatchObject({ tokens: 100 });
  expect(box.lines("calls")).toHaveLength(4);
});

test("a run says when a key will be billed in place of the agent's log-in, and so does doctor", async () => {
  const box = sandbox({
    "../bin/codex": "#!/bin/sh\necho codex-cli 0.1.0\n",
    "work.md": workflow({ steps: [{ id: "work" }] }, "## work\n\nWork.\n"),
  });
  expect((await box.run("run", "work.md")).stderr).not.toContain("bill");
  box.env.CODEX_API_KEY = "made-up";
  expect((await box.run("run", "work.md")).stderr).toContain("will bill the key in $CODEX_API_KEY");
  expect((await box.run("doctor")).stdout).toMatch(/codex .*0\.1\.0 \(not tested; .*CODEX_API_KEY/);
});

test("the versions that doctor calls tested are those that the agent tests install", () => {
  const { dependencies } = JSON.parse(readFileSync("test/agents/package.json", "utf8"));
  const agents = Object.entries(dependencies).filter(([name]) => !name.includes("graphql"));
  expect(AGENTS.map((agent) => TRAITS[agent].testedVersion).sort()).toEqual(agents.map(([, pin]) => pin).sort());
});
