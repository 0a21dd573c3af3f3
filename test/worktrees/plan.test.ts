import { expect, test } from "vitest";
import { corrupt, decodeEdited, freeze, refusal, steps } from "../plan/project.ts";

const WORKTREE = "id: a, run: ls, isolation: worktree";

test("the default setup goes to each unit that has a worktree and no setup of its own", async () => {
  const { plan } = await freeze(
    `defaults: { setup: [npm, ci], timeout: 1m }\n${steps(
      WORKTREE,
      "id: b, run: [ls], isolation: worktree, setup: make, shell: dash, land: true",
      "id: c, run: ls, isolation: none, land: false",
    )}`,
  );

  expect(plan.steps.map(({ unit }: any) => unit.worktree)).toEqual([
    { setup: { argv: ["npm", "ci"], timeoutMs: 60_000 }, land: false },
    { setup: { argv: ["dash", "-e", "-c", "make"], timeoutMs: 60_000 }, land: true },
    undefined,
  ]);
});

test.each([
  ["id: a, run: ls, setup: ls", "without a worktree"],
  ["id: a, run: ls, land: true", "without a worktree"],
  [`${WORKTREE}, map: { over: [1] }, gate: { run: ls }`, "each: true"],
  ["id: a, run: ls, isolation: readonly", "on a command"],
  ["id: a, engine: driver, isolation: readonly", "the agent that calls"],
  ["id: a, allow: [ls], isolation: readonly", "has no meaning for a read-only agent"],
])("{ %s } is refused with a fix", async (step, words) => {
  const { problems } = await refusal(freeze(steps(step), "## a\nGo.\n"));
  expect(problems.map(({ message, fix }) => `${message} ${fix}`)).toEqual([expect.stringContaining(words)]);
});

test("a read-only agent does not take the default commands", async () => {
  const { plan } = await freeze(`defaults: { allow: [make] }\n${steps("id: a, isolation: readonly")}`, "## a\nGo.\n");
  expect(plan.steps[0].unit).toMatchObject({ readonly: true, allow: [] });
});

test("a stored map with worktrees and a command for the whole map is damaged", async () => {
  const { plan } = await freeze(steps(`${WORKTREE}, map: { over: [1] }`));
  plan.steps[0].gate = { maxLoops: 1, each: false, run: { argv: ["ls"] } };
  expect(() => decodeEdited(plan)).toThrow(corrupt("has worktrees"));
});
