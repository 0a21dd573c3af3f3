import { expect, test } from "vitest";
import { code, fenced, plain, prose } from "../../src/base/markdown.ts";
import { detectCommands } from "../../src/builtin/support/commands.ts";
import { sandbox, workflow } from "../support/pawl.ts";

test.each(["fix-issue", "review-pr", "implement", "fix-tests"])("%s is sound, and so is a copy of it", async (name) => {
  const box = sandbox();
  const sound = { files: [{ errors: [], warnings: [] }] };
  expect(await box.json("check", `workflows/${name}`)).toMatchObject(sound);
  expect((await box.json("new", "mine", "--from", `workflows/${name}`)).path).toBe(box.path(".pawl/workflows/mine.md"));
  expect(await box.json("check", "workflows/mine")).toMatchObject(sound);
});

test("new says what a copy lacks, and refuses a task, an unknown ref and a file that exists", async () => {
  const box = sandbox({
    "a/w.md": workflow({ steps: [{ id: "a", uses: "./x.sh" }] }),
    "a/x.sh": "true",
    "t.yml": "version: 4\nrun: 'true'",
  });
  expect((await box.run("new", "--from", "a/w.md")).stderr).toContain('There is no file "./x.sh"');
  expect((await box.json("new", "--from", "a/w.md")).error.code).toBe("FILE_EXISTS");
  expect((await box.json("new", "--from", "t.yml")).error.code).toBe("USAGE");
  expect((await box.json("new", "--from", "workflows/fix-isue")).error.hint).toContain("workflows/fix-issue?");
  expect((await box.json("new")).error.code).toBe("USAGE");
});

const node = (more: object) => JSON.stringify({ scripts: { test: "vitest", lint: "biome" }, ...more });

test.each([
  [{ "package.json": node({}) }, "npm run lint && npm run test", ""],
  [
    { "package.json": node({ devDependencies: { a: "1" } }), "pnpm-lock.yaml": "" },
    "pnpm run lint && pnpm run test",
    "pnpm install --frozen-lockfile",
  ],
  [{ "package.json": node({ dependencies: { a: "1" } }), "node_modules/a": "" }, "npm run lint && npm run test", ""],
  [
    {
      "package.json": node({ scripts: { test: "echo no test specified" }, dependencies: { a: "1" } }),
      "package-lock.json": "",
      "Cargo.toml": "",
    },
    "cargo test",
    "npm ci",
  ],
  [{ "requirements.txt": "" }, ".venv/bin/python -m pytest", expect.stringContaining("pytest -r requirements.txt")],
  [{ Makefile: "check := 1\ntest: all\n" }, "make test", ""],
  [{ "README.md": "" }, undefined, ""],
])("the commands of a project with %j", (files, check, setup) => {
  expect(detectCommands(sandbox({ ...files, ".git/HEAD": "" }).cwd)).toEqual({ check, setup });
});

test("in a subfolder, the commands are those of the nearest folder of the repository that has tests", () => {
  const box = sandbox({ "../Makefile": "test:\n", ".git/HEAD": "", "src/deep/a.js": "" });
  expect(detectCommands(box.path("src/deep")).check).toBeUndefined();
  box.write({ "package.json": node({ dependencies: { a: "1" } }), "package-lock.json": "" });
  expect(detectCommands(box.path("src/deep"))).toEqual({
    check: "cd ../.. && npm run lint && npm run test",
    setup: "cd ../.. && npm ci",
  });
});

test("text in Markdown stays text", () => {
  expect(plain("a|b\n<img> [x](y) @all #1")).toBe("a\\|b \\<img\\> \\[x\\](y) @&#8288;all \\#&#8288;1");
  expect(prose("- `a<b>` https://x.test\n\n# ``<i>`")).toBe(
    "\\- `a<b>` https:&#8288;//x.test\n\n\\#&#8288; \\`\\`\\<i\\>\\`",
  );
  expect(code("a`b")).toBe("`` a`b ``");
  expect(fenced("```\n<b>\u001b")).toBe("````text\n```\n<b>\n````");
});

test("status --markdown shows the steps of a run and its child, why it failed, and what continues it", async () => {
  const box = sandbox({
    "child.md": workflow({ steps: [{ id: "inner_one", run: "echo '```<b>' >&2; exit 4" }] }),
    "w.md": workflow({
      steps: [
        { id: "each", map: { over: [1, 2] }, run: "true" },
        { id: "child", uses: "./child.md" },
      ],
    }),
  });
  const { id } = await box.json("run", "w.md");
  const { code, stdout } = await box.run("status", "--markdown");
  expect(code).toBe(0);
  expect(stdout).toMatch(/^## w\n\nfailed · .*\*\*NON\\_ZERO\\_EXIT\*\*\n\n````text\n.*```<b>.*\n````\n/s);
  expect(stdout).toMatch(
    /\| each \| ✓ completed \| \S+ \| 2 of 2 items \|\n\| child \| ✗ failed .*\n\| child\/inner\\_one \| ✗ failed/,
  );
  expect(stdout).toContain(`Continue with \`pawl resume ${id}\`.`);
});
