import { describe, expect, test } from "vitest";
import { freeze, project, refusal, steps, times, workflow } from "./project.ts";

test("errors come all at once, each with its file, line, column and fix", async () => {
  const frontmatter = `descripton: x
params:
  base: { type: strng }
steps:
  - id: files
    rn: ls
  - id: review
    inputs: [steps.file.output]
    gate: { max_loops: 101, run: ls }
  - id: [3]`;
  const error = await refusal(freeze(frontmatter, "## reveiw\n\nLook.\n"));
  expect(error.code).toBe("WORKFLOW_INVALID");
  expect(error.problems.map(({ file, line, column, fix }) => `${file}:${line}:${column} ${fix}`)).toEqual([
    'main.md:2:1 Did you mean "description"?',
    'main.md:4:11 Did you mean "string"?',
    'main.md:7:5 Did you mean "run"?',
    'main.md:9:14 Did you mean "files"?',
    "main.md:10:13 Change the value.",
    "main.md:11:5 Give a value, in quotes if need be.",
    expect.stringContaining('main.md:13:1 Did you mean "review"?'),
  ]);
  expect(error.message).toContain("main.md:7:5: steps[0].rn is not a known key");
});

const FIRST = "id: a, run: ls";
const CLOSED = `${FIRST}, output: { type: object, properties: { list: { type: array } }, additionalProperties: false }`;
const route = (target: string, match = "x") =>
  `route: { input: steps.a.output, when: [{ match: ${match}, step: ${target} }] }`;

test.each<[string[], string]>([
  [["id: a b, run: ls"], "not a valid id"],
  [["run: ls"], "id is missing"],
  [[FIRST, FIRST], 'repeats "a"'],
  [["id: a"], "has no instructions"],
  [[`${FIRST}, constructor: 1`], "constructor is not a known key"],
  [[`${FIRST}, __proto__: 1`], "__proto__ is not a known key"],
  [["id: a, run: ' '"], "empty command"],
  [["id: a, run: []"], "must not be empty"],
  [["id: a, run: null"], "must be a command"],
  [['id: a, run: "a\\0b"'], "NUL"],
  [[`${FIRST}, exec: { command: [ls] }`], "cannot be used with `run`"],
  [[`${FIRST}, unit: { run: pwd }`], "set twice"],
  [[`${FIRST}, engine: claude`], "no meaning for a command"],
  [[`${FIRST}, with: { a: 1 }`], "no meaning for a command"],
  [["id: a, run: [ls], shell: bash"], "no shell string"],
  [[`${FIRST}, timeout: 0`], "not a duration"],
  [[`${FIRST}, timeout: soon`], "not a duration"],
  [[`${FIRST}, retry: 3`], "must be a mapping"],
  [[`${FIRST}, retry: { max: 1, on: [timeuot] }`], 'Did you mean "timeout"'],
  [[`${FIRST}, env: { PAWL_ITEM: x }`], "sets itself"],
  [[`${FIRST}, env: { A: null }`], "has no value"],
  [[`${FIRST}, env: { A-B: 1 }`], "not a valid name"],
  [[`${FIRST}, env: [A=1]`], "not an env/"],
  [[`${FIRST}, env: { A: { from: item } }`], "where there is none"],
  [[`${FIRST}, gate: { max_loops: 2 }`], "nothing to check"],
  [[`${FIRST}, gate: null`], "nothing to check"],
  [[`${FIRST}, gate: { run: ls, each: true }`], "is for a map"],
  [[`${FIRST}, gate: { run: ls, model: x }`], "has no rubric"],
  [[`${FIRST}, needs: [a]`], "does not come before"],
  [[`${FIRST}, inputs: [params.x]`], "not declared"],
  [[`${FIRST}, if: failed, needs: []`], "runs last"],
  [[`${FIRST}, if: always`, "id: b, run: ls, needs: [a]"], "has `if`"],
  [[`${FIRST}, if: always`, "id: b, run: ls, inputs: [steps.a.output]"], "has `if`"],
  [[FIRST, "id: b, run: ls, inputs: ['${{ steps.a.output }}']"], "Write steps.a.output."],
  [[FIRST, "id: b, run: ls, inputs: [steps.a.output.x]"], "text has no"],
  [[FIRST, "id: b, run: ls, map: { over: steps.a.output }"], "output: lines"],
  [[CLOSED, "id: b, run: ls, map: { over: steps.a.output.lsit }"], 'Did you mean "list"'],
  [[CLOSED, "id: b, run: ls, inputs: ['steps.a.output[0]']"], "has no [0]"],
  [[`${FIRST}, map: { over: [1] }, output: lines`], "goes under `map.unit`"],
  [[`${FIRST}, map: { over: [1] }, output: { type: object }`], "does not allow a list"],
  [[`${FIRST}, map: { over: [1] }, output: { type: array }, gate: { each: true }`], "nothing to check"],
  [[`${FIRST}, map: { over: [1], reducer: { vote: k } }`], "text has no"],
  [[`${FIRST}, map: { over: [1] }, repeat: { until: ls, max: 2 }`], "cannot be used with `map`"],
  [[FIRST, `id: r, ${route("a")}`], "does not come after"],
  [[FIRST, `id: r, ${route("nowhere")}`], "not a step"],
  [[FIRST, `id: r, ${route("end", "1.0")}`], 'Write 1, or "1.0"'],
  [[FIRST, `id: r, ${route("end")}, run: ls`], "no meaning for a route"],
  [[FIRST, `id: r, ${route("z")}`, "id: z, run: ls, if: failed"], "cannot be chosen"],
  [[FIRST, `id: r, ${route("end }, { match: x, step: end")}`], "never be chosen"],
  [["id: a, wait: 1s, output: { type: string }"], "no meaning for a wait"],
  [["id: a, wait: { signal: go }, on_error: continue"], "no meaning for a wait"],
  [["id: a, wait: later"], "not a duration"],
  [[`${FIRST}, harness: x, connection: y`], "another word for `engine`"],
])("%j is refused: %s", async (list, words) => {
  const error = await refusal(freeze(steps(...list)));
  expect([error.code, error.message]).toEqual(["WORKFLOW_INVALID", expect.stringContaining(words)]);
  expect(error.problems[0]?.line).toBeGreaterThan(2);
});

test.each([
  ["{ type: strin }", 'Did you mean "string"'],
  ["{ type: [string, null] }", '"null" in quotes'],
  ["{ requierd: [a] }", 'Did you mean "required"'],
  ["{ properties: { a: { required: true } } }", "list of property names"],
  ["{ files: { type: array } }", "under `properties`"],
  ["{ items: [{ type: string }] }", "must be a JSON Schema"],
  ["{ minimum: '1' }", "must be a number"],
  ["{ anyOf: [] }", "with an entry"],
  ["{ pattern: '(' }", "regular expression"],
  ["{ patternProperties: { '(': true } }", "regular expression"],
  ["{ $ref: '#/$defs/gone' }", "not in it"],
  ["{ anyOf: [{ type: string }, { $ref: '#' }] }", "form a cycle"],
  [
    JSON.stringify({
      $defs: Object.fromEntries(
        times(40, (n) => [`d${n}`, n === 0 ? {} : { allOf: times(2, () => ({ $ref: `#/$defs/d${n - 1}` })) }]),
      ),
    }),
    "repeat too often",
  ],
  ["{ $ref: 'https://example.com/schema' }", "Nothing is fetched"],
  ["{ $dynamicRef: '#gone' }", "not in it"],
  ["{ $id: 'http://' }", "malformed"],
  ["{ $schema: 'http://json-schema.org/draft-04/schema#' }", "draft 2020-12"],
  ["{ dependencies: { a: [b] } }", "dependentRequired"],
  ["string", "must be a JSON Schema"],
])("the schema %s is refused", async (schema, words) => {
  expect((await refusal(freeze(steps(`${FIRST}, output: ${schema}`)))).message).toContain(words);
});

describe("YAML", () => {
  const bomb = times(30, (n) => `  k${n + 1}: &k${n + 1} [*k${n}, *k${n}, *k${n}]`).join("\n");
  test.each([
    ["steps:\n\t- id: a", "3:1", "tabs"],
    ["steps:\n  - id: a\n    run: ls\n    run: pwd", "5:5", "appears twice"],
    ["steps:\n  - id: a\n    run: echo a: b", "4:16", "quote a value"],
    ["steps:\n  - id: a\n    run: ! grep x y", "4:10", "would drop it"],
    ["steps:\n  - id: a\n    run: *.sh", "4:10", "alias"],
    ["steps:\n  - id: a\n    run: {{ params.x }}", "4:11", "no {{ }} templates"],
    ["```yaml\nsteps: []\n```", "2:1", "code fence is not YAML"],
    ['// note\n{\n"steps": []\n}', "2:1", "no // or /* comments"],
    ["status:\u00a0x\nsteps: []", "2:8", "not an ordinary space"],
    ["steps:\n  - { id: a, run\u200b: ls }", "3:14", '"run\\u200b" is not a known key'],
    ["steps:\n  - { id: a, run: ls, retry: { max: '3' } }", "3:32", "without quotes"],
    ["params: { 1p: null }\nsteps: [{ id: a, run: ls }]", "2:11", "not a valid name"],
    ["status: .inf", "2:9", "cannot hold"],
    ["status: .nan", "2:9", "cannot hold"],
    ["status: 9007199254740993", "2:9", "cannot hold"],
    ["status: &a [*a]", "2:13", "alias"],
    ["a: &a { x: 1 }\nb: { <<: *a }", "3:6", "merge key"],
    [`status:\n  k0: &k0 x\n${bomb}`, "15:14", "aliases expand"],
    [`status: ${"[".repeat(100_000)}`, "2:", "nests more than 64"],
    ["- a", "1:1", "no `steps`"],
    ["", "1:1", "no `steps`"],
  ])("%#: %.40j", async (frontmatter, place, words) => {
    const { message } = await refusal(freeze(frontmatter));
    expect(message).toContain(`main.md:${place}`);
    expect(message).toContain(words);
  });

  test("aliases are followed, and an error in one is placed at its anchor", async () => {
    const shared = (max: number) => steps(`${FIRST}, retry: &r { max: ${max} }`, "id: b, run: ls, retry: *r");
    expect((await freeze(shared(2))).plan.steps[1].unit.retry).toEqual({ max: 2 });
    expect((await refusal(freeze(shared(-1)))).problems.map(({ line }) => line)).toEqual([3, 3]);
  });

  test("a closing bracket may stand under its key, and one in a script stays where it is", async () => {
    const frontmatter =
      "steps:\n  - id: a\n    output: {\n      enum: [\n        1\n    ]\n    }\n    run: |\n      {\n      }";
    const { unit } = (await freeze(frontmatter)).plan.steps[0];
    expect([unit.output, unit.command.argv[3]]).toEqual([{ enum: [1] }, "{\n}\n"]);
  });
});

test.each<[string, string | Uint8Array, string]>([
  ["main.md", "# Title\n\n## Step: Build\nStep ID: build\n", "akm 0.8"],
  ["main.md", "---\ndescription: x\n---\n## Step: Build\n", "akm 0.8"],
  ["main.yml", "version: 2\nname: x\nsteps:\n  - id: a\n", "akm's YAML format"],
  ["main.md", "", "does not start with frontmatter"],
  ["main.md", "---\nsteps: []\n", "never closed"],
  ["main.md", Buffer.from(`\ufeff${workflow(steps(FIRST))}`, "utf16le"), "not UTF-8"],
])("%#: %s in another format gets one message", async (name, content, words) => {
  const { problems } = await refusal(project({ [name]: content }).load(name));
  expect(problems.map(({ message }) => message)).toEqual([expect.stringContaining(words)]);
});

test("a flood of problems is cut short", async () => {
  const error = await refusal(freeze(`${times(20_000, (n) => `key${n}: 1`).join("\n")}\n${steps(FIRST)}`));
  expect([error.problems.length, error.hint]).toEqual([100, expect.stringContaining("first 100")]);
});
