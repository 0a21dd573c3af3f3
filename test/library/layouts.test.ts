import { expect, test } from "vitest";
import { library, skill } from "./support.ts";

const each = (...names: string[]) => Object.fromEntries(names.map((name) => [name, `About ${name}\n`]));

test.each([
  [".pawl/skills/a/SKILL.md", "skills/a"],
  [".pawl/commands/git/sync.md", "commands/git/sync"],
  [".pawl/scripts/deploy.sh", "scripts/deploy.sh"],
  [".pawl/tasks/nightly.yml", "tasks/nightly"],
  [".pawl/memories/a.md", "memories/a"],
  ["knowledge/api.md", "knowledge/api"],
  ["packages/web/docs/a/SKILL.md", "skills/a"],
  ["CLAUDE.md", "instructions/CLAUDE"],
  ["web/AGENTS.md", "instructions/web/AGENTS"],
  [".claude/agents/a.md", "agents/a"],
  [".agents/skills/a/SKILL.md", "skills/a"],
  [".opencode/command/a.md", "commands/a"],
  [".gemini/skills/a/SKILL.md", "skills/a"],
  [".github/skills/a/SKILL.md", "skills/a"],
  [".cursor/rules/a.mdc", "instructions/a"],
  ["../pawl/lessons/a.md", "user//lessons/a"],
  ["../home/.claude/commands/a.md", "user//commands/a"],
  ["../home/.agents/skills/a/SKILL.md", "user//skills/a"],
  ["../home/.codex/skills/a/SKILL.md", "user//skills/a"],
])("%s is %s", async (file, ref) => {
  const project = library({ [file]: "Feeds the quokka.\n" });
  expect(project.all()).toEqual([ref]);
  expect(await project.refs("quokka")).toEqual([ref.replace("user//", "")]);
  expect(project.show(ref).text).toBe("Feeds the quokka.\n");
});

test("plugins are found by their manifest or by a marketplace", () => {
  const project = library({
    ...each("one/commands/a.md", "plugins/two/agents/b.md", "src/commands/c.md"),
    "one/.claude-plugin/plugin.json": "{",
    ".claude-plugin/marketplace.json": JSON.stringify({ plugins: [{ source: {} }, { source: "./plugins/two" }] }),
  });
  expect(project.all()).toEqual(["agents/b", "commands/a"]);
});

test("a project's other files are not assets, and a skill's are its own", () => {
  const project = library(
    each("scripts/build.sh", "README.md", "node_modules/x/SKILL.md", ".claude/worktrees/w/x/SKILL.md"),
  );
  project.write(each("a/SKILL.md", "a/scripts/run.py", "a/.env", "a/more/b/SKILL.md"));
  expect(project.all()).toEqual(["skills/a", "skills/b"]);
  expect(project.show("skills/a").files).toEqual(["more/b/SKILL.md", "scripts/run.py"]);
});

test("a skill that is linked or copied into several agents' folders is one asset", async () => {
  const text = skill("a", "Feeds the quokka");
  const project = library({ ".agents/skills/a/SKILL.md": text });
  for (const link of [".claude/skills/a", ".gemini/skills/a", "../home/.claude/skills/a"]) {
    project.link(link, ".agents/skills/a");
  }
  project.link(".agents/skills/loop", ".agents/skills");
  project.link(".agents/skills/gone", "nowhere");
  project.write({ ".github/skills/a/SKILL.md": text });
  expect(await project.refs("quokka")).toEqual(["skills/a"]);
});

test("assets that share a name can each be found and shown", async () => {
  const files = [".pawl/skills/a/SKILL.md", "web/a/SKILL.md", "../pawl/skills/a/SKILL.md"];
  const project = library(Object.fromEntries(files.map((file) => [file, `Quokka ${file}`])));
  expect(project.show("skills/a").path).toBe(project.path(".pawl/skills/a/SKILL.md"));
  const paths = (await project.refs("quokka")).map((ref) => project.show(ref).path);
  expect(paths.sort()).toEqual(files.map(project.path).sort());
});

test("the values in env/ and secrets/ are never indexed or shown, even through a link", async () => {
  const project = library({ ".pawl/env/prod.env": "KEY=quokka\n", ".pawl/secrets/notes.md": "quokka\n" });
  project.write({ ".pawl/secrets/x/SKILL.md": "quokka", "../home/key": "quokka" });
  project.link(".pawl/knowledge/a.md", ".pawl/secrets/notes.md");
  project.link(".pawl/knowledge/b.md", "../home/key");
  project.link(".pawl/scripts/all", ".pawl/secrets");
  project.link(".pawl/scripts/env", ".pawl/env");
  project.link(".pawl/scripts/c.sh", ".pawl/env/prod.env");
  expect(await project.refs("quokka")).toEqual([]);
  expect(await project.refs("prod")).toEqual(["env/prod"]);
  expect(JSON.stringify(project.all().map(project.show))).not.toContain("quokka");
});

const PLAIN = "Use when: a quokka asks for #2";

test.each([
  ["an unquoted colon", skill("a", PLAIN, "Body"), false],
  ["two bracketed hints", `---\nname: a\nargument-hint: [a] [b]\ndescription: "${PLAIN}"\n---\nBody`, false],
  ["no frontmatter", `# Title\n\n${PLAIN}\n\nBody`, false],
  ["unclosed frontmatter", `---\nname: a\ndescription: '${PLAIN}'\n\n# Title\nBody\n\n---\nMore`, false],
  ["another name, and other keys", `---\nname: Other\nversion: 1\ndescription: '${PLAIN}'\n---\nBody`, false],
  ["an unquoted glob", `---\nglobs: **/*\ndescription: '${PLAIN}'\nalwaysApply: false\n---\nBody`, false],
  ["a folded block", skill("a", ">-\n  Use when: a quokka\n  asks for #2", "Body"), true],
  ["a literal block", skill("a", "|\n  Use when: a quokka\n  asks for #2", "Body"), true],
  ["a wrapped description", skill("a", '"Use when: a quokka\n  asks for #2"', "Body"), true],
  ["CRLF and a byte order mark", `\ufeff${skill("a", `"${PLAIN}"`, "Body").replaceAll("\n", "\r\n")}`, true],
])("a skill with %s is found and loaded", async (_, text, conforms) => {
  const project = library({ "a/SKILL.md": text, "bad/SKILL.md": new Uint8Array([255, 0, 1]) });
  expect(await project.hits("quokka")).toMatchObject([{ ref: "skills/a", description: PLAIN }]);
  expect(await project.refs("body")).toEqual(["skills/a"]);
  expect(project.show("skills/a").text).toContain("Body");
  const [checked] = await project.check("a");
  expect([checked?.errors, checked?.warnings.length === 0]).toEqual([[], conforms]);
});

test("check names each departure from the specification, with its line", async () => {
  const project = library({
    ".claude/skills/a/skill.md": `---\nname: B\nx: 1\ndescription: ${"y".repeat(1025)}\n---\n`,
  });
  for (const target of [".", "skills/a", ".claude/skills/a/skill.md"]) {
    const [checked] = await project.check(target);
    expect(checked?.warnings.map(({ line, message }) => `${line} ${message}`)).toEqual([
      '1 The file is named "skill.md"',
      '2 name "B" is malformed',
      '2 name "B" differs from the folder "a"',
      '3 "x" is not a key of the Agent Skills specification',
      "4 description has 1,025 characters; the limit is 1,024",
    ]);
  }
});

test("secrets that lie among other assets are not read", async () => {
  const project = library({
    ".pawl/scripts/prod.env": "API_TOKEN=zebra",
    ".pawl/scripts/secrets/key": "zebra",
    ".pawl/scripts/env/setup.sh": "# Sets up",
    ".pawl/secrets/note.md": "zebra",
    ".pawl/env/key": "zebra",
    ".pawl/skills/ops/secrets/SKILL.md": "Handles keys.",
    "secrets/AGENTS.md": "zebra",
    "live.env": "API_TOKEN=zebra",
  });
  project.link(".pawl/commands/secrets", ".pawl/secrets");
  project.link(".pawl/scripts/more/env", ".pawl/env");
  project.link(".pawl/scripts/live", "live.env");
  expect(project.all()).toEqual(["scripts/env/setup.sh", "secrets/note.md", "skills/secrets"]);
  expect(await project.refs("zebra")).toEqual([]);
});
