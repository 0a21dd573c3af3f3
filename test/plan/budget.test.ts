import { expect, test } from "vitest";
import { freeze, project, refusal, steps, workflow } from "./project.ts";

const API = "kind: llm, provider: anthropic, model: m";
const FILES = {
  "pawl.yaml": `engines: { priced: { ${API}, prices: { input: 1, output: 2 } }, unpriced: { ${API} } }`,
  "child.md": workflow(steps("id: c, engine: unpriced"), "## c\nGo."),
};
const BODY = "## a\nGo.\n### gate\nTrue.";
const budgeted = (keys: string, dollars = "2.5") => `budget: { max_cost_usd: ${dollars} }\n${steps(`id: a, ${keys}`)}`;

test.each(["engine: priced", "engine: claude"])("a budget in dollars is frozen for %s", async (keys) => {
  expect((await freeze(budgeted(keys), BODY, FILES)).plan.budget).toEqual({ maxCostUsd: 2.5 });
});

test.each([
  "engine: unpriced",
  "engine: priced, model: other",
  "engine: priced, gate: { engine: unpriced }",
  "uses: ./child.md",
])("it is refused for %s, and `check` only warns", async (keys) => {
  const { load, check } = project({ ...FILES, "main.md": workflow(budgeted(keys), BODY) });
  const problems = [{ line: 2, message: expect.stringMatching(/cost of the engine .* is unknown/) }];
  expect((await refusal(load())).problems).toMatchObject(problems);
  expect(await check("main.md")).toMatchObject([{ errors: [], warnings: problems }]);
});

test.each(["0", "-1", "$5", "'5'"])("%s is not a budget", async (dollars) => {
  expect((await refusal(freeze(budgeted("run: ls", dollars)))).message).toContain("must be a number above 0");
});
