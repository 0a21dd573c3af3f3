import { spawnSync } from "node:child_process";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { buildSync } from "esbuild";
import { describe, expect, test } from "vitest";
import { canonicalJson } from "../../src/base/json.ts";
import { MAX_DEPTH, MAX_EMBEDDED_BYTES } from "../../src/plan/limits.ts";
import { corrupt, decodeEdited, type Files, freeze, project, refusal, steps, times, workflow } from "./project.ts";

const LEAF = workflow(steps("id: a, run: ls"));
const task = (keys: string) => `version: 4\n${keys}\n`;
const using = (...refs: string[]) => workflow({ steps: refs.map((uses, n) => ({ id: `s${n}`, uses })) });

const forms: Record<string, (level: number) => string> = {
  direct: () => "workflows",
  "through tasks": () => "tasks",
  mixed: (level) => (level % 2 ? "tasks" : "workflows"),
};

describe.each(Object.entries(forms))("%s", (_name, folderAt) => {
  const withTasks = (files: Files): Files => {
    const names = Object.keys(files).map((file) => /\/(\w+)/.exec(file)?.[1]);
    return {
      ...files,
      ...Object.fromEntries(names.map((name) => [`tasks/${name}.yml`, task(`uses: workflows/${name}`)])),
    };
  };
  const chain = (depth: number, width = 1) => {
    const level = (n: number) => (n < depth ? using(...times(width, () => `${folderAt(n)}/w${n + 1}`)) : LEAF);
    return project(withTasks(Object.fromEntries(times(depth + 1, (n) => [`workflows/w${n}.md`, level(n)]))));
  };

  test("eight levels freeze and decode, and a ninth does neither", async () => {
    await chain(MAX_DEPTH).load("tasks/w0");
    const { plan } = await chain(MAX_DEPTH).load("w0");
    const error = await refusal(chain(MAX_DEPTH + 1).load("w0"));
    expect([error.code, error.problems.length]).toEqual(["COMPOSITION_INVALID", 1]);
    expect(error.message).toMatch(/depth 9, past the limit of 8: workflows\/w0\.md → .* → workflows\/w9\.md/);

    const { plan: above } = await chain(1).load("w0");
    const { unit } = above.steps[0];
    (unit.plan.task ? unit.plan.steps[0].unit : unit).plan = plan;
    expect(() => decodeEdited(above)).toThrow(corrupt("depth limit of 8"));
  });

  test("embedded plans may total the limit, and not a byte more", async () => {
    const padded = (size: number) => workflow({ description: "x".repeat(size), steps: [{ id: "a", run: "ls" }] });
    const tree = (size: number) =>
      project(
        withTasks({
          "workflows/root.md": using(`${folderAt(0)}/mid`, `${folderAt(1)}/last`),
          "workflows/mid.md": using(`${folderAt(1)}/big`, `${folderAt(0)}/big`),
          "workflows/big.md": padded(400_000),
          "workflows/last.md": padded(size),
        }),
      ).load("root");
    const embedded = (plan: any) => plan.steps.map((step: any) => canonicalJson(step.unit.plan)).join("").length;
    const room = MAX_EMBEDDED_BYTES - embedded((await tree(0)).plan);
    const { plan } = await tree(room);
    expect(embedded(plan)).toBe(MAX_EMBEDDED_BYTES);

    const error = await refusal(tree(room + 1));
    expect(error.code).toBe("COMPOSITION_INVALID");
    expect(error.message).toContain(`"${folderAt(1)}/last", which brings the embedded plans to 1,048,577 bytes`);
    plan.steps[1].unit.plan.name += "x";
    expect(() => decodeEdited(plan)).toThrow(corrupt("embedded plans total 1,048,577 bytes"));
  });

  test("a cycle is refused with its path", async () => {
    const files = withTasks({
      "workflows/a.md": using(`${folderAt(0)}/b`),
      "workflows/b.md": using(`${folderAt(1)}/a`),
    });
    const error = await refusal(project(files).load("a"));
    expect(error.code).toBe("COMPOSITION_INVALID");
    expect(error.message).toMatch(/cycle: workflows\/a\.md → .*workflows\/b\.md → .*workflows\/a\.md/);
  });

  test("8 levels of 200 uses each are refused in a small heap", () => {
    const { cwd, env } = chain(MAX_DEPTH, 200);
    const contents = `import { loadPlan } from "./src/library/workflows/index.ts";
      loadPlan("w0", { cwd: process.cwd(), env: process.env }).catch(({ code }) => console.log(code));`;
    const outfile = join(cwd, "load.cjs");
    buildSync({ stdin: { contents, resolveDir: "." }, bundle: true, platform: "node", outfile, logLevel: "error" });
    const { stdout } = spawnSync(process.execPath, ["--max-old-space-size=64", outfile], {
      cwd,
      env,
      encoding: "utf8",
    });
    expect(stdout).toBe("COMPOSITION_INVALID\n");
  });
});

test("a child that fits near the root is refused where it lies deeper", async () => {
  const files = Object.fromEntries(
    times(7, (n) => [`workflows/w${n}.md`, using(n < 6 ? `workflows/w${n + 1}` : "workflows/two")]),
  );
  const tree = { ...files, "workflows/two.md": using("workflows/leaf"), "workflows/leaf.md": LEAF };
  const error = await refusal(project({ ...tree, "main.md": using("workflows/two", "workflows/w0") }).load());
  expect(error.message).toMatch(/w6\.md:2:\d+: .*depth 9.*two\.md → workflows\/leaf\.md/);
});

test("the refusal for embedded bytes comes before the plan limit's", async () => {
  const big = workflow({ description: "x".repeat(900_000), steps: [{ id: "a", run: "ls" }] });
  const error = await refusal(project({ "main.md": using("./big.md", "./big.md", "./big.md"), "big.md": big }).load());
  expect([error.code, error.problems.length]).toEqual(["COMPOSITION_INVALID", 1]);
});

test("a cycle through a link is a cycle", async () => {
  const { cwd, load } = project({ "main.md": using("./link.md") });
  symlinkSync("main.md", join(cwd, "link.md"));
  expect((await refusal(load())).message).toContain("makes a cycle");
});

test("a child's errors are reported once, in the child's file", async () => {
  const error = await refusal(
    project({ "main.md": using("./c.md", "./c.md"), "c.md": workflow(steps("id: a, rn: ls")) }).load(),
  );
  expect(error.problems).toMatchObject([{ file: "c.md", line: 3 }]);
});

describe("bindings", () => {
  const params = "params: { n: { type: integer, required: true }, any: {} }\noutputs: { out: { from: params.n } }";
  const files = { "c.md": workflow(`${params}\n${steps("id: a, run: ls")}`) };
  const bind = (keys: string, ...more: string[]) =>
    freeze(steps("id: a, run: ls", `id: b, uses: ./c.md, ${keys}`, ...more), "", files);

  test("are literals, references or the item", async () => {
    const { plan } = await bind("map: { over: [1] }, with: { n: { from: item }, any: { from: 1, to: 2 } }");
    expect(plan.steps[1].unit.with).toEqual({ n: { from: "item" }, any: { value: { from: 1, to: 2 } } });
  });

  test.each([
    ["{}", 'required param "n"'],
    ["{ n: one }", 'expected "integer"'],
    ["{ n: 1, ayn: 1 }", 'Did you mean "any"'],
    ["{ n: { from: steps.a.output } }", "is text"],
    ["{ n: { from: steps.b.output } }", "does not come before"],
    ["{ n: { from: item } }", "where there is none"],
    ["{ n: { from: 3 } }", "not a reference"],
    ["{ n: 1, any: { from: steps.a.output, else: 1 } }", "exactly { from"],
    ["{ n: 1, any: [{ from: steps.a.output }] }", "exactly { from"],
  ])("%s is refused", async (given, words) => {
    const error = await refusal(bind(`with: ${given}`));
    expect([error.code, error.message]).toEqual(["INPUT_BINDING_INVALID", expect.stringContaining(words)]);
  });

  test("a child's outputs are known to the steps that read them", async () => {
    const error = await refusal(bind("with: { n: 1 }", "id: c, run: ls, inputs: [steps.b.output.otu]"));
    expect(error.message).toContain('Did you mean "out"');
  });
});

describe("tasks", () => {
  const files = {
    "workflows/w.md": workflow(`params: { n: { type: integer } }\n${steps("id: a, run: ls")}`),
    "commands/ask.md": "---\nargument-hint: [a] [b]\n---\n\nCompare $1 with $2: $ARGUMENTS\n",
    "scripts/plain.py": "print(1)\r\n",
    "scripts/bang": "#!/usr/bin/env bash\necho\n",
    "scripts/odd.xyz": "",
  };
  const load = (text: string) => project({ ...files, "tasks/t.yml": text }).load("tasks/t");

  test.each([
    [
      "run: ls\ntimeout: 5s\nenv: { A: 1 }",
      {
        command: { argv: ["sh", "-e", "-c", "ls"], akm: "task", timeoutMs: 5000 },
        env: { A: { value: "1" } },
      },
    ],
    ["uses: workflows/w\ninputs: { n: { type: integer } }", { kind: "child", passParams: true, plan: { name: "w" } }],
    ["uses: scripts/plain.py", { command: { argv: ["python3"], script: { name: "plain.py", text: "print(1)\n" } } }],
    ["uses: scripts/bang", { command: { argv: ["/usr/bin/env", "bash"] } }],
    [
      "uses: commands/ask\nwith: { arguments: '$& $1' }\nmodel: m",
      { instructions: "Compare $& with $1: $& $1", engine: { model: "m" } },
    ],
    ["uses: akm/command\nwith: { ref: commands/ask, arguments: a }", { instructions: "Compare a with : a" }],
    ["uses: akm/command\nwith: { content: Say it., arguments: Now. }", { instructions: "Say it.\n\nNow." }],
  ])("%j freezes as one step", async (keys, unit) => {
    expect((await load(task(keys))).plan).toMatchObject({ name: "t", task: true, steps: [{ unit }] });
  });

  test.each([
    ["version: 3\nrun: ls", "WORKFLOW_INVALID", "only version 4"],
    [task("steps: []"), "WORKFLOW_INVALID", "not allowed in a task"],
    [task("name: x"), "WORKFLOW_INVALID", "nothing to do"],
    [task("run: ls\nuses: workflows/w"), "WORKFLOW_INVALID", "cannot be used with"],
    [task("uses: scripts/odd.xyz"), "WORKFLOW_INVALID", "how to run it"],
    [task("uses: akm/command"), "WORKFLOW_INVALID", "`content` and `ref`"],
    [task("uses: tasks/t"), "COMPOSITION_INVALID", "cannot use another"],
    [task("uses: workflows/w\ninputs: { m: {} }"), "INPUT_BINDING_INVALID", 'no param "m"'],
    [task("uses: commands/ask\nwith: { arguments: [a] }"), "INPUT_BINDING_INVALID", "literal text"],
    [task("uses: commands/ask\nwith: { arguments: { from: params.x } }"), "INPUT_BINDING_INVALID", "not declared"],
    [task("run: ls\nredact: [A]\nenv: { A: x }"), "WORKFLOW_INVALID", "env.A is a secret"],
    [task("uses: workflows/x"), "NOT_FOUND", "no workflow"],
  ])("%j is refused", async (text, code, words) => {
    const error = await refusal(load(text));
    expect([error.code, error.message]).toEqual([code, expect.stringContaining(words)]);
  });

  test.each(["run: ls", "uses: workflows/w", "uses: commands/ask"])("%s takes a working-directory", async (work) => {
    expect((await load(task(`${work}\nworking-directory: sub`))).plan.workingDirectory).toBe("sub");
  });
});
