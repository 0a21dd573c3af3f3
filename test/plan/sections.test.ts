import fc from "fast-check";
import { expect, test } from "vitest";
import { freeze, project, refusal, steps, workflow } from "./project.ts";

const TWO = steps("id: a", "id: b, run: ls");
const rubricOf = async (body: string) => (await freeze(TWO, body)).plan.steps[0].gate?.judge.rubric;

test.each(["### gate", "### Gate", "### gate:", "#### GATE", "###### gate ##", "   ###\tgate  "])(
  "%j starts the rubric",
  async (heading) => expect(await rubricOf(`## a\nDo.\n${heading}\nTrue.\n## b\nNote.`)).toBe("True."),
);

test.each([
  "# Title",
  "<details>",
  "<!--",
  "### Gateway",
  "````md\n```sh\n### gate\n## c\n```\n````\n",
  "~~~\n```\n~~~",
  "- ```sh\n  ls\n  ```",
  "1. Run:\n\n    ```\n    ## x\n    ```",
  "```inline``` code",
])("%j before a gate is part of the instructions", async (text) => {
  const [step] = (await freeze(TWO, `Intro.\n\n## a\n\nDo.\n${text}\n\n### gate\n\nTrue.\n# More\nToo.\n`)).plan.steps;
  expect([step.unit.instructions, step.gate.judge.rubric]).toEqual([`Do.\n${text}`.trimEnd(), "True.\n# More\nToo."]);
});

test.each([
  ["## a\nDo.\n```\n### gate\nTrue.", "never closed"],
  ["## a\nDo.\n```sh\nls\n### gate\nTrue.\n```sh\nls\n```", "extends over a gate"],
  ["## a\nDo.\n```\nls\n### gate\nTrue.\n## b\n```\n", "extends over the section"],
  ["### gate\nTrue.\n## a\nDo.", "outside any step"],
  ["## a\nDo.\n### gate\nX\n### gate\nY", "second gate"],
  ["## a\nDo.\n## a\nAgain.", "second section"],
  ["## a\nDo.\n\nGate\n----\nTrue.", "Only a # heading"],
  ...["## gate", "# Gate", "###gate", "### **gate**", "### `gate`", "### gate: be right", "### Gates"]
    .concat("    ### gate", "> ### gate", "###\u00a0gate", "### ✅ Gate", "####### gate")
    .map((line) => [`## a\nDo.\n${line}\nTrue.`, "looks like a gate"]),
])("%j is refused", async (body, words) => {
  expect((await refusal(freeze(TWO, body))).message).toContain(words);
});

test.each(["##b", "### b", "# b", "##\u00a0b"])("%j does not hand b's gate to a", async (heading) => {
  const body = `## a\nDo.\n${heading}\n### gate\nTrue.`;
  expect((await refusal(freeze(TWO, body))).message).toContain('main.md:8:1: This does not start the section "b"');
  expect(await rubricOf(`${body}\n## b\nNote.`)).toBe("True.");
});

test("a gate on a wait is refused", async () => {
  expect((await refusal(freeze(steps("id: a, wait: 1s"), "## a\n### gate\nTrue."))).message).toContain("main.md:6:1");
});

test("an empty rubric is no rubric", async () => {
  const { plan, warnings } = await freeze(TWO, "## a\nDo.\n### gate\n\n");
  expect([plan.steps[0].gate, warnings.length]).toEqual([undefined, 1]);
});

test("whatever stands before a gate and after it, the gate is kept or the file refused", async () => {
  const line = fc.constantFrom(
    "text",
    "",
    "# Title",
    "### Part",
    "<div>",
    "    code",
    "> quote",
    "---",
    "```sh",
    "~~~sh",
  );
  const lines = fc.array(line, { maxLength: 5 });
  await fc.assert(
    fc.asyncProperty(lines, lines, async (before, after) => {
      const body = ["## a", "Do.", ...before, "### gate", "True.", ...after].join("\n");
      const rubric = await rubricOf(body).catch((error) => error.code);
      expect(rubric).toMatch(/^(True\.|WORKFLOW_INVALID$)/);
    }),
    { seed: 1 },
  );
});

test("a BOM, other line ends and trailing blanks change nothing", async () => {
  const clean = workflow(
    "steps:\n  - id: a\n  - id: b\n    run: |\n      ls \\\n        -l",
    "## a\nDo\n```\nit\n```\n### gate\nTrue.\n",
  );
  const forms = [
    clean,
    `\ufeff${clean}`,
    `\n${clean}\n\n`,
    ...["\r\n", "\r", " \t\n"].map((end) => clean.replaceAll("\n", end)),
  ];
  const hashes = await Promise.all(forms.map(async (text) => (await project({ "main.md": text }).load()).hash));
  expect(new Set(hashes).size).toBe(1);
});

test.each(["#", " ", "`", "- ", "\n", "```\n", "[", "*", " #", "{{ "])(
  "a megabyte of %j is scanned in one pass",
  async (piece) => {
    const body = `## b\n### x${piece.repeat(500_000 / piece.length)}x\n${piece.repeat(500_000 / piece.length)}x\n`;
    const outcome = await freeze(steps("id: b, run: ls"), body).catch((error) => error);
    expect(outcome.code ?? outcome.plan.name).toMatch(/^(main|WORKFLOW_INVALID)$/);
  },
);
