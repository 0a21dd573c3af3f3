import { join } from "node:path";
import { expect, test } from "vitest";
import { project, refusal, steps, workflow } from "../plan/project.ts";

const leaf = (description: string) => workflow({ description, steps: [{ id: "a", run: "ls" }] });
const using = (ref: string) => workflow(steps(`id: a, uses: ${ref}`));

test("a ref is looked up in the file's own bundle, then the project's, then the user's", async () => {
  const bundles = ["team", ".pawl", "home"];
  for (const [index, expected] of bundles.entries()) {
    const children = bundles.slice(index).map((bundle) => [`${bundle}/workflows/c.md`, leaf(bundle)]);
    const { load, cwd } = project({
      "team/workflows/deep/main.md": using("workflows/c"),
      ...Object.fromEntries(children),
    });
    const { plan, sources } = await load("team/workflows/deep/main.md");
    expect(plan.steps[0].unit.plan.description).toBe(expected);
    expect(sources).toEqual([join(cwd, "team/workflows/deep/main.md"), join(cwd, expected, "workflows/c.md")]);
  }
});

test("a path is taken from the file that holds it", async () => {
  const { load } = project({
    "a/main.md": using("../b/mid.md"),
    "b/mid.md": using("./c.md"),
    "b/c.md": leaf("b"),
    "a/c.md": leaf("a"),
  });
  expect((await load("a/main.md")).plan.steps[0].unit.plan.steps[0].unit.plan.description).toBe("b");
});

test("a target is a file, a ref or a bare name, from any folder of the project", async () => {
  const { load, cwd } = project({ ".pawl/workflows/review.md": leaf("r"), "sub/file": "" });
  const targets = ["../.pawl/workflows/review.md", "workflows/review", "workflows/review.md", "review"];
  const loaded = await Promise.all(targets.map((target) => load(target, { cwd: join(cwd, "sub") })));
  expect(loaded.map(({ plan }) => plan.name)).toEqual(targets.map(() => "review"));
});

test.each([
  ["reveiw", "Did you mean workflows/review?"],
  ["mian.md", "Did you mean main.md?"],
  ["tasks/review", ".pawl/tasks"],
  ["./.pawl", "Name a file"],
  ["main.md/x", "Name a file"],
])("%s is not found", async (target, words) => {
  const error = await refusal(project({ ".pawl/workflows/review.md": leaf(""), "main.md": "" }).load(target));
  expect(error).toMatchObject({ code: "NOT_FOUND", hint: expect.stringContaining(words) });
});

test("a ref stays in its folder", async () => {
  expect((await refusal(project({ "main.md": using("scripts/../main.md") }).load())).message).toContain(
    "leaves its folder",
  );
});

test("checking a folder takes its workflows and tasks, with their children, and leaves other files alone", async () => {
  const { check } = project({
    ".pawl/workflows/empty.md": "",
    ".pawl/workflows/README.md": "# About",
    ".pawl/tasks/t.yml": "version: 4\nuses: ../../child.txt.md",
    ".github/workflows/ci.yml": "jobs: {}",
    "child.txt.md": "no frontmatter",
    "docs/page.md": "---\ntitle: x\n---\nsteps:\n",
    "good.md": leaf("")
      .replace(/\{.*\}/, steps("id: a, run: ls"))
      .replaceAll("\n", "\r\n"),
    "json.md": leaf(""),
    "roles/web/tasks/main.yml": "- name: another program's",
    "node_modules/x/workflows/w.md": "",
  });
  expect((await check(".")).map(({ file, errors }) => [file, ...errors.map((error) => error.file)])).toEqual([
    [".pawl/tasks/t.yml", "child.txt.md"],
    [".pawl/workflows/empty.md", ".pawl/workflows/empty.md"],
    ["good.md"],
    ["json.md"],
  ]);
  expect((await refusal(check("docs"))).code).toBe("NOT_FOUND");
  expect((await refusal(check("gone.md"))).code).toBe("NOT_FOUND");
});

test("a broken configuration is listed, and the files are checked all the same", async () => {
  const { check } = project({ "pawl.yaml": "engnies: {}", "main.md": workflow(steps("id: a, rn: ls")) });
  expect(await check("main.md", "pawl.yaml")).toMatchObject([
    { file: "pawl.yaml", errors: [{ line: 1 }] },
    { file: "main.md", errors: [{ line: 3 }] },
  ]);
});
