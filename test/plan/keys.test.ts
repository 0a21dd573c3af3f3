import { expect, test } from "vitest";
import { MAX_DEPTH, MAX_EMBEDDED_BYTES, MAX_TEXT_BYTES } from "../../src/plan/limits.ts";
import { corrupt, decodeEdited, freeze, refusal, steps, times } from "./project.ts";

const FIRST =
  "id: a, run: ls, output: { type: object, properties: { kind: { enum: [bug, idea] }, n: { type: number } }, additionalProperties: false }";
const GROUP = "id: g, steps: [{ id: inner, run: ls }]";
const TASKS = "over: [{ id: a }], id: id, needs: needs";
const route = (a: string, b: string) =>
  `id: r, route: { input: steps.a.output.kind, when: [{ match: bug, step: ${a} }], default: ${b} }`;

test.each<[string[], string]>([
  [["id: b, ask: Why?, run: ls"], "no meaning for a question"],
  [["id: b, ask: { from: steps.z.output }"], "not a step"],
  [["id: b, run: ls, when: steps.a.output.knd"], 'Did you mean "kind"'],
  [["id: b, run: ls, when: \"$a.output.kind == 'bug'\""], "is an expression"],
  [["id: b, run: ls, when: { input: steps.a.output.kind }"], "with nothing"],
  [["id: b, run: ls, when: { input: steps.a.output.kind, in: [bug, ida] }"], "can never be"],
  [["id: b, run: ls, when: { input: steps.a.output.n, equals: 1, not: 2 }"], "cannot be used with"],
  [["id: b, run: 'x=`npm test | tail`'"], "inside backticks"],
  [["id: b, run: ls, if: always, cleanup: ls"], "further `if` step"],
  [["id: b, run: ls, isolation: worktree, cleanup: ls"], "worktree is gone"],
  [["id: b, run: ls, cleanup: ls", "id: c, run: ls, when: steps.b.output"], "may give a different output"],
  [["id: b, uses: commands/fix, conversation: a"], "does not have a single conversation"],
  [
    ["id: b, uses: commands/fix", "id: c, uses: commands/fix, conversation: b, map: { over: [1] }"],
    "share one conversation",
  ],
  [["id: b, run: ls, when: item"], "where there is none"],
  [["id: b, run: ls, if: \"steps.a.output.kind == 'bug'\""], "write when: <reference>"],
  [["id: b, run: ls, depends_on: [a]"], "Write `needs`"],
  [["id: b, run: ls, name: Build"], "write `description`"],
  [["id: b, prompt: Go"], "in the body of the file"],
  [["id: b, run: ls, mcp: x.json"], "engine in pawl.yaml"],
  [["id: g, steps: [{ id: a, run: ls }]"], 'repeats "a"'],
  [[`${GROUP}, run: ls`], "no meaning for a group"],
  [["id: g, steps: [{ id: inner, rn: ls }]"], 'Did you mean "run"'],
  [["id: g, steps: [{ id: inner, run: ls, needs: [a] }]"], "outside this group"],
  [["id: g, steps: [{ id: inner, run: ls, inputs: [steps.g.output] }]"], "does not come before"],
  [[GROUP, "id: b, run: ls, inputs: [steps.inner.output]"], 'inside the group "g"'],
  [[route("inner", "g"), GROUP], "cannot enter or leave"],
  [["id: b, run: ls, repeat: { until: { output: done }, max: 2 }"], "a round's result is text"],
  [
    ["id: b, run: ls, unit: { output: {} }, repeat: { until: { output: steps.b.output.done }, max: 2 }"],
    "not the name of a field",
  ],
  [["id: b, run: ls, map: { over: [1], id: item.id }"], "Write id."],
  [["id: b, ask: Why?, if: failed"], "no step can read its answer"],
  [["id: b, ask: { choices: [x] }"], "output: { enum"],
  [["id: b, run: ls, when: { input: steps.a.output.n, not: steps.a.output.kind }"], "must be a literal"],
  [
    [
      "id: b, uses: commands/fix",
      "id: c, uses: commands/fix, conversation: b",
      "id: g, needs: [], steps: [{ id: d, uses: commands/fix, conversation: b }]",
    ],
    "both continue the same conversation",
  ],
  [
    [
      "id: b, run: ls, unit: { output: { properties: { n: { type: number } } } }, repeat: { until: { output: n }, max: 2 }",
    ],
    "never true",
  ],
  [["id: b, run: ls, map: { over: [1], needs: after }"], "no ids"],
  [["id: b, run: ls, map: { over: [{ id: a, needs: [a] }], id: id, needs: needs }"], "cycle"],
  [[`id: b, run: ls, isolation: worktree, land: true, gate: { human: true }, map: { ${TASKS} }`], "each: true"],
  [["id: b, run: ls, gate: { run: ls, max_loops: 2, escalate: { model: m } }"], "not a prompt"],
  [["id: b, uses: commands/fix, with: { arguments: x }, gate: { run: ls, escalate: { model: m } }"], "one try"],
])("%j is refused at its line: %s", async (more, words) => {
  const error = await refusal(freeze(steps(FIRST, ...more), "", { "commands/fix.md": "Fix $ARGUMENTS" }));
  expect(error.message).toContain(words);
  expect(error.problems[0]?.line).toBeGreaterThan(3);
});

test.each<[string[], string | undefined]>([
  [["id: b, uses: commands/fix"], "is given no arguments"],
  [["id: b, uses: commands/fix, with: { arguments: '' }"], undefined],
  [[`id: b, run: ls, isolation: worktree, map: { ${TASKS} }`], "none lands"],
  [[route("x", "y"), "id: x, run: ls", "id: test, run: ls", "id: y, run: ls"], "follows x, and runs whichever branch"],
  [[route("x", "y"), "id: x, run: ls", "id: y, run: ls", "id: z, run: ls, inputs: [steps.x.output]"], "follows x"],
  [[route("x", "y"), "id: x, run: ls", "id: test, run: ls, needs: [x]", "id: y, run: ls", "id: z, run: ls"], undefined],
])("%j warns: %s", async (more, words) => {
  const { warnings } = await freeze(steps(FIRST, ...more), "", { "commands/fix.md": "Fix $ARGUMENTS" });
  expect(warnings.map(({ message }) => message)).toEqual(words ? [expect.stringContaining(words)] : []);
});

test("the section of a group is warned of, since no step is given it", async () => {
  const { warnings } = await freeze(steps(GROUP), "## g\n\nRules for all steps.");
  expect(warnings.map(({ message }) => message)).toEqual([expect.stringContaining("is not sent to a model")]);
});

const nest = (depth: number): object =>
  depth === 0 ? { id: "leaf", run: "ls" } : { id: `g${depth}`, steps: [nest(depth - 1)] };

test("groups count towards the depth limit, at freeze and at decode", async () => {
  const { plan } = await freeze({ steps: [nest(MAX_DEPTH)] });
  expect((await refusal(freeze({ steps: [nest(MAX_DEPTH + 1)] }))).code).toBe("COMPOSITION_INVALID");
  const [group] = plan.steps;
  const deeper = { ...plan, steps: [{ ...group, unit: { ...group.unit, plan: { ...plan, group: true } } }] };
  expect(() => decodeEdited(deeper)).toThrow(corrupt("depth limit"));
});

test("groups count towards the size of embedded plans", async () => {
  const count = MAX_EMBEDDED_BYTES / MAX_TEXT_BYTES + 1;
  const groups = times(count, (n) => ({ id: `g${n}`, steps: [{ id: `s${n}`, uses: "commands/long" }] }));
  const files = { "commands/long.md": "x".repeat(MAX_TEXT_BYTES - 1) };
  expect((await refusal(freeze({ steps: groups }, "", files))).message).toContain("brings the embedded plans to");
});

test.each(["steps.later.output", "item"])("a stored group cannot read %s from outside", async (reference) => {
  const { plan } = await freeze(steps(FIRST, GROUP, "id: later, run: ls"));
  plan.steps[1].unit.plan.steps[0].inputs.push(reference);
  expect(() => decodeEdited(plan)).toThrow(corrupt("cannot read"));
});
