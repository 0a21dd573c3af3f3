import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import * as limits from "../../src/plan/limits.ts";
import { corrupt, decodeEdited, freeze, project, refusal, steps, times, workflow } from "./project.ts";

const command = (keys: object = {}) => ({ steps: [{ id: "a", run: "ls", ...keys }] });
const nested = (depth: number) => JSON.parse("[".repeat(depth) + "]".repeat(depth));
const named = (length: number, value: unknown) => Object.fromEntries(times(length, (n) => [`n${n}`, value]));
const config = JSON.stringify({ engines: named(65, { kind: "agent", platform: "claude" }) });

/** How to freeze a plan of a given size, and how to edit the stored plan at the limit to one past it. */
const cases: Record<string, [number, (size: number) => Promise<any>, ((plan: any) => unknown)?]> = {
  "source bytes": [
    limits.MAX_SOURCE_BYTES,
    (size) => project({ "main.md": workflow(command()).padEnd(size, "x") }).load(),
  ],
  steps: [
    limits.MAX_STEPS,
    (size) => freeze({ steps: times(size, (n) => ({ id: `s${n}`, run: "ls" })) }),
    (plan) => plan.steps.push({ ...plan.steps[0], id: "more" }),
  ],
  params: [
    limits.MAX_PARAMS,
    (size) => freeze({ params: named(size, {}), ...command() }),
    (plan) => Object.assign(plan.params, { more: plan.params.n0 }),
  ],
  engines: [
    limits.MAX_ENGINES,
    (size) =>
      freeze(
        { steps: [{ id: "a", engine: { from: "item" }, map: { over: times(size, (n) => `n${n}`) } }] },
        "## a\nGo.",
        { "pawl.yaml": config },
      ),
    (plan) => Object.assign(plan.engines, { more: plan.engines.n0 }),
  ],
  branches: [
    limits.MAX_BRANCHES,
    (size) =>
      freeze({
        params: { p: {} },
        steps: [{ id: "a", route: { input: "params.p", when: times(size, (match) => ({ match, step: "end" })) } }],
      }),
    (plan) => plan.steps[0].when.push({ match: "more", step: null }),
  ],
  schedules: [
    limits.MAX_SCHEDULES,
    (size) => {
      const task = { version: 4, run: "ls", schedule: times(size, () => ({ cron: "* * * * *" })) };
      return project({ "main.yml": JSON.stringify(task) }).load("main.yml");
    },
  ],
  "env entries": [limits.MAX_ENV_ENTRIES, (size) => freeze(command({ env: times(size, () => ({ A: 1 })) }))],
  instructions: [
    limits.MAX_TEXT_BYTES,
    (size) => freeze(steps("id: a"), `## a\né${"x".repeat(size - 2)}`),
    (plan) => (plan.steps[0].unit.instructions += "x"),
  ],
  rubric: [
    limits.MAX_TEXT_BYTES,
    (size) => freeze(command(), `## a\n### gate\n${"x".repeat(size)}`),
    (plan) => (plan.steps[0].gate.judge.rubric += "x"),
  ],
  schema: [
    limits.MAX_TEXT_BYTES,
    (size) => freeze(command({ output: { title: "x".repeat(size - '{"title":""}'.length) } })),
    (plan) => (plan.steps[0].unit.output.title += "x"),
  ],
  nesting: [
    limits.MAX_NESTING,
    (size) => freeze(command({ env: { A: nested(size - 4) } })),
    (plan) => (plan.steps[0].unit.env.A.value = nested(limits.MAX_NESTING + 1)),
  ],
  "literal items": [
    limits.DEFAULT_MAP_ITEMS,
    (size) => freeze(command({ map: { over: times(size, (n) => n) } })),
    (plan) => plan.steps[0].over.value.push(0),
  ],
  loops: [
    limits.MAX_LOOPS,
    (size) => freeze(command({ gate: { run: "ls", max_loops: size } })),
    (plan) => plan.steps[0].gate.maxLoops++,
  ],
  retries: [
    limits.MAX_RETRIES,
    (size) => freeze(command({ retry: { max: size } })),
    (plan) => plan.steps[0].unit.retry.max++,
  ],
  "plan bytes": [
    limits.MAX_PLAN_BYTES,
    async (size) => {
      const withPadding = (padding: number) =>
        freeze({ description: "x".repeat(padding), steps: times(2, (n) => ({ id: `s${n}`, uses: "big.sh" })) }, "", {
          "big.sh": "x".repeat(1_000_000),
        });
      return withPadding(size - (await withPadding(0)).text.length);
    },
    (plan) => (plan.description += "x"),
  ],
};

test.each(Object.entries(cases))(
  "%s: the limit is allowed, and one more is not",
  async (_name, [limit, make, grow]) => {
    const { plan } = await make(limit);
    const error = await refusal(make(limit + 1));
    expect(error.code).toBe("WORKFLOW_INVALID");
    expect(error.problems.map(({ message }) => message)).toEqual([expect.stringContaining(limit.toLocaleString("en"))]);
    if (!grow) return;
    grow(plan);
    expect(() => decodeEdited(plan)).toThrow(corrupt(/limit|over|more than|from \d+ to/));
  },
);

test("the configuration can raise the limit on items", async () => {
  const { plan } = await freeze(command({ map: { over: times(10_001, () => 0) } }), "", {
    "pawl.yaml": "limits: { mapItems: 10001 }",
  });
  expect(plan.maxMapItems).toBe(10_001);
});

test("a default that is copied into every unit cannot blow a plan up", async () => {
  const frontmatter = { defaults: { allow: ["x".repeat(900_000)] }, steps: times(256, (n) => ({ id: `s${n}` })) };
  const error = await refusal(freeze(frontmatter, times(256, (n) => `## s${n}\nGo.\n`).join("")));
  expect(error.message).toContain("frozen plan is past the limit");
});

test("the documented limits are the code's", () => {
  const bytes = (amount: number) => (amount % 2 ** 20 === 0 ? `${amount / 2 ** 20} MiB` : `${amount / 1024} KiB`);
  const table = readFileSync("docs/guarantees.md", "utf8").split("### ")[1] ?? "";
  const rows = Array.from(table.matchAll(/^\| (.+?) \| (\d.*?) \|$/gm), ([, what, limit]) => [what, limit]);
  expect(Object.fromEntries(rows)).toEqual({
    "A source file": bytes(limits.MAX_SOURCE_BYTES),
    "A frozen plan": bytes(limits.MAX_PLAN_BYTES),
    "All plans embedded in it": bytes(limits.MAX_EMBEDDED_BYTES),
    "Levels of workflows below the root": `${limits.MAX_DEPTH}`,
    "Steps in a workflow": `${limits.MAX_STEPS}`,
    "Engines in a workflow": `${limits.MAX_ENGINES}`,
    Params: `${limits.MAX_PARAMS}`,
    "Branches of a route": `${limits.MAX_BRANCHES}`,
    "Schedules of a task": `${limits.MAX_SCHEDULES}`,
    "Env files and mappings in one `env` list": `${limits.MAX_ENV_ENTRIES}`,
    "An env file, or a file of params or mocks in YAML": bytes(limits.MAX_SOURCE_BYTES),
    "A file of params or mocks in JSON": bytes(limits.MAX_RESULT_BYTES),
    "One step's instructions, one rubric or one schema": bytes(limits.MAX_TEXT_BYTES),
    "Parts of a schema that one value is checked against": limits.MAX_SCHEMA_CHECKS.toLocaleString("en"),
    "Nesting of YAML or JSON": `${limits.MAX_NESTING}`,
    "Items in a map, unless `limits.mapItems` says otherwise": limits.DEFAULT_MAP_ITEMS.toLocaleString("en"),
    "`gate.max_loops`": `${limits.MAX_LOOPS}`,
    "`retry.max`": `${limits.MAX_RETRIES}`,
    "One unit's result": bytes(limits.MAX_RESULT_BYTES),
  });
});
