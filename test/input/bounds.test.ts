// Each file here is within the limit on size, and would take minutes or gigabytes if some work on it were not linear.
import { expect, test } from "vitest";
import { built, sandbox } from "../support/pawl.ts";

type Case = [files: Record<string, string>, command: string, says: RegExp];

const many = (length: number, make: (index: number) => string, between = "") =>
  Array.from({ length }, (_, index) => make(index)).join(between);
const flow = (yaml: string, body = "") => ({ "w.md": `---\n${yaml}\n---\n${body}` });
const step = (keys = "") => flow(`params: { p: {} }\nsteps: [{ id: a, run: "true", ${keys} }]`);
const STEPS = `steps:\n${many(255, (n) => `- { id: step${n}, run: x }\n`)}`;

const workflow = (yaml: string, says: RegExp, body = ""): Case => [flow(yaml, body), "check w.md", says];
const task = (yaml: string, says: RegExp): Case => [{ "t.yml": `version: 4\nrun: x\n${yaml}` }, "check t.yml", says];
const data = (option: string, text: string, says: RegExp): Case => [
  { ...step(), d: text },
  `run w.md --dry-run --${option} d`,
  says,
];
const env = (text: string, says: RegExp): Case => [{ ...step("env: [env/e]"), "env/e.env": text }, "run w.md", says];
const skill = (text: string, command: string, says: RegExp): Case => [
  { ".pawl/skills/s/SKILL.md": text },
  command,
  says,
];

const DEEP = `k0: &k0 [x]\n${many(40, (n) => `k${n + 1}: &k${n + 1} [*k${n}, *k${n}, *k${n}]\n`)}`;
const WIDE = `tags: [&a "${"ab ".repeat(10_000)}", ${many(8000, () => "*a", ",")}]\n`;
const BOMBS = `${DEEP}${WIDE}`;
const EXPANDS = /aliases expand past/;

const cases: Record<string, Case> = {
  "aliases in a workflow": workflow(BOMBS, EXPANDS),
  "aliases in a task": task(BOMBS, EXPANDS),
  "aliases in the configuration": [{ "pawl.yaml": BOMBS, ...step() }, "run w.md", EXPANDS],
  "aliases in params": data("params", WIDE, EXPANDS),
  "aliases in mocks": data("mock", DEEP, EXPANDS),
  "aliases in a skill that is indexed": skill(`---\n${BOMBS}---\nTidy.`, "search tidy", /skills\/s/),
  "aliases in a skill that is checked": skill(`---\n${BOMBS}? *k40\n: 1\n---\n`, "check .pawl", /name is missing/),
  "one mistake over and over": workflow(`${"#\n".repeat(200_000)}status:\n${" ?\n".repeat(100_000)}`, /appears twice/),
  "unknown steps": workflow(
    `${STEPS}- { id: b, run: x, needs: [${"zz,".repeat(100_000)}] }`,
    /first 100|100 errors/,
    "## zz\n".repeat(100_000),
  ),
  "references into a wide schema": workflow(
    `steps:\n- { id: a, run: x, output: { properties: { ${many(15_000, (n) => `prop${n}: {},`)} } } }\n` +
      `- { id: b, run: x, inputs: [${many(10_000, (n) => `steps.a.output.zz${n},`)}] }`,
    /✓ w\.md/,
  ),
  "a reference of braces": workflow(
    `steps: [{ id: a, run: x, inputs: ["${"}".repeat(900_000)}x"] }]`,
    /not a reference/,
  ),
  "secrets before variables": [
    step(`env: { ${many(22_000, (n) => `S${n}: "\${secret:a}",`)} ${many(40_000, (n) => `A${n}: 1,`)} }`),
    "check w.md",
    /frozen plan is past the limit/,
  ],
  "schedules that never come": task(`schedule:\n${"- cron: 0 0 30 2 *\n".repeat(40_000)}`, /the limit is 256/),
  "a result too long to make up": [
    step("output: { type: array, minItems: 1000000000, items: {} }"),
    "run w.md --dry-run",
    /a mock/,
  ],
  "params in YAML past its limit": data("params", `p:\n${"- a\n".repeat(2 ** 18)}`, /must be plain JSON/),
  "params that never end": [step(), "run w.md --params /dev/zero", /limit of 64 MiB/],
  "deep mocks": data("mock", `{"a":${"[".repeat(600_000)}${"]".repeat(600_000)}}`, /more than 64 levels/),
  "an env file at its limit": env("\n".repeat(2 ** 20), /completed/),
  "an env file past its limit": env("\n".repeat(2 ** 20 + 1), /limit of 1 MiB/),
  "an env file of long values": env(`${many(60_000, () => 'A="x\ny"\n')}B=${'"#'.repeat(200_000)}\u2028!`, /completed/),
  "a skill of keys": skill(`---\n${many(90_000, (n) => `k${n}: 1\n`)}---\n`, "check .pawl", /"k0" is not a key/),
  "a skill of backticks": skill(`${"`".repeat(500_000)}x\``, "show skills/s#none", /has no section/),
};

test.for(Object.entries(cases))("%s", async ([, [files, command, says]]) => {
  const box = sandbox(files);
  const capped = `ulimit -t 15; exec node --max-old-space-size=400 "$0" ${command}`;
  const { signal, stdout, stderr } = await box.spawn(["sh", "-c", capped, built("pawl")]).done;
  expect([signal, (stdout + stderr).slice(-20_000) + stdout.slice(0, 500)]).toEqual([
    null,
    expect.stringMatching(says),
  ]);
});
