import fc from "fast-check";
import { dump } from "js-yaml";
import { expect, test } from "vitest";
import { PawlError } from "../../src/base/errors.ts";
import { canonicalJson, sha256 } from "../../src/base/json.ts";
import { decodePlan } from "../../src/plan/decode.ts";
import { jsonBytes } from "../../src/plan/measure.ts";
import { corrupt, decodeEdited, freeze, steps, workflow } from "./project.ts";

const FILES = {
  "workflows/c.md": workflow(`params: { p: {} }\n${steps("id: a, run: ls")}`),
  "tasks/t.yml": "version: 4\nuses: workflows/c\ninputs: { p: {} }\nschedule: 0 3 * * *\nworking-directory: sub",
  "scripts/s.sh": "ls",
  "env/e.env": "",
  "pawl.yaml": "engines: { api: { kind: llm, provider: anthropic, model: m, apiKey: $KEY } }",
};
const whole = () =>
  freeze(
    `params: { p: {} }\noutputs: { o: { from: steps.a.output } }\n${steps(
      "id: a, uses: scripts/s.sh",
      "id: r, route: { input: params.p, when: [{ match: x, step: m }] }",
      "id: m, needs: [a], map: { over: [api, claude] }, engine: { from: item }",
      "id: t, uses: tasks/t",
      "id: z, wait: 1s, if: always",
    )}`,
    "## m\nGo.\n### gate\nTrue.",
    FILES,
  );

test("a damaged row is refused", async () => {
  const { text, hash } = await whole();
  expect(() => decodePlan(text.replace('"ls"', '"rm"'), hash)).toThrow(corrupt("hash"));
  for (const junk of [text.slice(0, -1), "", "null", "[]", "[".repeat(100_000) + "]".repeat(100_000)]) {
    expect(() => decodePlan(junk, sha256(junk))).toThrow(corrupt("damaged"));
  }
});

test.each<[string, (plan: any) => unknown]>([
  ["version of Pawl", (plan) => plan.format++],
  ["not a known key", (plan) => (plan.steps[0].unit.isolation = "worktree")],
  ["no known kind", (plan) => (plan.steps[0].kind = "toString")],
  ["script.name", (plan) => (plan.steps[0].unit.command.script.name = "../x")],
  ["share an id", (plan) => (plan.steps[4].id = "a")],
  ["cannot read", (plan) => plan.steps[0].inputs.push("steps.m.output")],
  ["cannot read", (plan) => plan.steps[2].inputs.push("item")],
  ["cannot read", (plan) => delete plan.params.p],
  ["output cannot read", (plan) => (plan.outputs.o.from = "steps.z.output")],
  ["needs a step", (plan) => plan.steps[2].needs.push("t")],
  ["wrong steps", (plan) => plan.steps[2].after.pop()],
  ["no later step", (plan) => (plan.steps[1].default = "a")],
  ["no later step", (plan) => (plan.steps[1].default = "z")],
  ["engine that the plan lacks", (plan) => delete plan.engines.api],
  ["one engine for each item", (plan) => plan.steps[2].unit.engine.pop()],
  ["only a task may have", (plan) => (plan.schedules = [])],
  ["maxCostUsd", (plan) => (plan.budget.maxCostUsd = -1)],
  ["a task has several steps", (plan) => (plan.task = true)],
  ["uses another task", (plan) => (plan.steps[3].unit.plan.steps[0].unit.plan.task = true)],
  ['in "tasks/t" → "workflows/c"', (plan) => (plan.steps[3].unit.plan.steps[0].unit.plan.steps = [])],
])("%#: an edit with a fresh hash is refused: %s", async (words, edit) => {
  const { plan } = await whole();
  edit(plan);
  expect(() => decodeEdited(plan)).toThrow(corrupt(words));
});

/** The value with one of its parts, at any depth, replaced. */
function mutated(value: unknown, pick: number, replacement: unknown) {
  const copy = structuredClone(value);
  const slots = (holder: any): [any, string][] =>
    typeof holder === "object" && holder
      ? Object.keys(holder).flatMap((key) => [[holder, key] as [any, string], ...slots(holder[key])])
      : [];
  const all = slots(copy);
  const [holder, key] = all[pick % all.length] as [any, string];
  holder[key] = replacement;
  return JSON.parse(JSON.stringify(copy));
}

const junk = fc.oneof(
  fc.jsonValue({ maxDepth: 1 }),
  fc.constantFrom(undefined, "", "item", "constructor", 0, -1, 1e300, [], {}),
);

test("no edit makes the decoder fail in any other way", async () => {
  const { plan } = await whole();
  const decodes = (pick: number, replacement: unknown) => {
    try {
      return decodeEdited(mutated(plan, pick, replacement)).format === 1;
    } catch (error) {
      return error instanceof PawlError && error.code === "PLAN_CORRUPT";
    }
  };
  fc.assert(fc.property(fc.nat(), junk, decodes), { seed: 2, numRuns: 1000 });
});

const some = (model: Record<string, fc.Arbitrary<unknown>>) =>
  fc.record(model, { requiredKeys: [], noNullPrototype: true });
const binding = fc.oneof(
  fc.string({ unit: "binary" }),
  fc.integer(),
  fc.constant({ from: "params.p" }),
  fc.constant([{ a: null }]),
);
const work = fc.oneof(
  fc.record({ run: fc.constantFrom("ls", true, ["ls", 1]) }),
  fc.constantFrom(
    { exec: { command: ["ls"], pass_env: ["A"] } },
    { uses: "scripts/s.sh" },
    { engine: "api", llm: { max_tokens: 5 } },
    {},
  ),
  fc.record({ uses: fc.constantFrom("workflows/c", "tasks/t"), with: some({ p: binding }) }),
);
const options = some({
  needs: fc.constantFrom([], ["first"]),
  inputs: fc.constantFrom(["params.p.x[0]"], ["steps.first.output"]),
  timeout: fc.constantFrom("none", "1.5s", 500),
  retry: fc.constantFrom({ max: 0 }, { max: 3, on: ["cooldown", "no_change"] }),
  env: fc.oneof(some({ A: binding }), fc.constant([{ A: `\${secret:a}` }, "env/e", { A: 1 }])),
  output: fc.constantFrom(true, { type: "array" }),
  gate: fc.constant({ run: "ls", max_loops: 2 }),
});
const form = fc.constantFrom(
  {},
  { map: { over: "params.p", reducer: "vote" } },
  { map: { over: [1, null], queue: "q" } },
  { repeat: { until: "ls", max: 2 } },
);
const step = fc.oneof(
  { weight: 4, arbitrary: fc.tuple(work, options, form).map((parts) => Object.assign({}, ...parts)) },
  fc.constantFrom(
    { wait: 5 },
    { wait: { signal: "go" }, if: "failed" },
    { route: { input: "params.p", when: [{ match: 1, step: "end" }], default: "last" } },
  ),
);
const frontmatter = fc.array(step, { maxLength: 5 }).map((list) => ({
  params: { p: { default: {} } },
  defaults: { timeout: "1m" },
  budget: { max_units: 5 },
  outputs: { o: { from: "steps.last.output", schema: { type: "string" } } },
  steps: [{ id: "first", run: "ls" }, ...list.map((keys, n) => ({ id: `s${n}`, ...keys })), { id: "last", run: "ls" }],
}));
const bodyOf = (source: { steps: { id: string }[] }) =>
  source.steps.map(({ id }) => `## ${id}\nGo, “${id}”.\n`).join("");

test("whatever freezes decodes to the same bytes", async () => {
  const roundTrips = fc.asyncProperty(frontmatter, async (source) => {
    fc.pre(!JSON.stringify(source).includes("\\u0000"));
    const { text, hash, plan } = await freeze(dump(source), bodyOf(source), FILES);
    expect(canonicalJson(decodePlan(text, hash))).toBe(text);
    expect(jsonBytes(plan, Infinity)).toBe(Buffer.byteLength(text));
  });
  await fc.assert(roundTrips, { seed: 3, numRuns: 150 });
});

test("a workflow with junk anywhere in it is refused with a place, or else decodes", async () => {
  const isHandled = fc.asyncProperty(frontmatter, fc.nat(), junk, async (source, pick, replacement) => {
    const outcome = await freeze(mutated(source, pick, replacement), bodyOf(source), FILES).catch((error) => error);
    if (outcome instanceof Error && !(outcome as PawlError).problems?.length) throw outcome;
  });
  await fc.assert(isHandled, { seed: 4, numRuns: Number(process.env.RUNS ?? 300) });
});
