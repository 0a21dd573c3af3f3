import * as fs from "node:fs";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { feedback } from "../../src/library/operations/improve/notes.ts";
import { rootsOf } from "../../src/library/operations/roots.ts";
import { cachePath } from "../../src/library/search/cache.ts";
import { Sandbox, until } from "../support/pawl.ts";
import { library, skill } from "./support.ts";

const NOTES = {
  zh: "如何部署数据库集群",
  ja: "コードレビューの手順",
  ko: "데이터베이스를 백업합니다",
  th: "วิธีสำรองข้อมูล",
  ru: "Развёртывание серверов",
  fr: "Déployer l’éditeur",
  hi: "डेटाबेस बैकअप",
  cpp: "Build C++ with CMake",
  kubernetes: "Running PowerPoint exports",
};
const notes = () =>
  library(Object.fromEntries(Object.entries(NOTES).map(([name, text]) => [`.pawl/knowledge/${name}.md`, text])));

test.each([
  ["数据库", "zh"],
  ["レビュー", "ja"],
  ["백업", "ko"],
  ["สำรอง", "th"],
  ["СЕРВЕР", "ru"],
  ["editeur", "fr"],
  ["बैकअप", "hi"],
  ["c++", "cpp"],
  ["kubernets", "kubernetes"],
  ['"export" AND NOT (point* OR -x:y', "kubernetes"],
])("%s finds %s", async (query, name) => {
  expect(await notes().refs(query)).toEqual([`knowledge/${name}`]);
});

test("any text is a query", async () => {
  const project = notes();
  const property = fc.asyncProperty(fc.string({ unit: "binary" }), async (text) =>
    (await project.hits(`${text} cmake`)).every(({ score }) => score > 0 && score < 2),
  );
  await fc.assert(property, { seed: 1, numRuns: 50 });
  expect(await project.refs("?!")).toEqual([]);
  await expect(project.refs(" ")).rejects.toThrow("The query is empty");
});

test("a name beats a description, which beats a body, and options narrow the list", async () => {
  const project = library({
    "a/SKILL.md": skill("a", "Feeds animals", "Such as a quokka."),
    "b/SKILL.md": skill("b", "Counts quokkas", "With pen and paper."),
    ".pawl/commands/quokka.md": "Draws pictures",
  });
  expect(await project.refs("quokka")).toEqual(["commands/quokka", "skills/b", "skills/a"]);
  expect(await project.refs("quokka", { type: "skill", limit: 1 })).toEqual(["skills/b"]);
  await expect(project.refs("quokka", { type: "skil" })).rejects.toThrow("not a type");
});

test("an edit that keeps the size and the mtime is seen, as are new and deleted files", async () => {
  const file = ".pawl/knowledge/a.md";
  const project = library({ [file]: "quokka" });
  const index = cachePath(rootsOf(project.caller));
  // Once no file is recent, a search leaves the index alone.
  const settle = () =>
    until(async () => {
      const before = fs.statSync(index, { throwIfNoEntry: false })?.ino;
      await project.refs("quokka");
      return fs.statSync(index).ino === before;
    });
  fs.utimesSync(project.path(file), 1000, 1000);
  await settle();
  project.write({ [file]: "wombat" });
  fs.utimesSync(project.path(file), 1000, 1000);
  expect([await project.refs("quokka"), await project.refs("wombat")]).toEqual([[], ["knowledge/a"]]);
  for (const added of ["deep/er/b/SKILL.md", "../home/.claude/skills/b/SKILL.md", "../pawl/facts/b.md"]) {
    await settle();
    project.write({ [added]: "numbat" });
    expect(await project.refs("numbat")).toHaveLength(1);
    await settle();
    project.remove(added);
    expect(await project.refs("numbat")).toEqual([]);
  }
});

test("an updated index ranks exactly as a fresh one", async () => {
  const text = fc.array(fc.constantFrom("red", "green", "blue", "teal", "pink")).map((words) => words.join(" "));
  const edits = fc.array(fc.tuple(fc.constantFrom(..."abcdefg"), fc.option(text)), { minLength: 8, maxLength: 16 });
  const property = fc.asyncProperty(edits, async (changes) => {
    const project = library();
    for (const [name, words] of changes) {
      if (words === null) project.remove(name);
      else project.write({ [`${name}/SKILL.md`]: skill(name, words, words) });
      await project.refs("red");
      // Only a file that has aged a little is taken from the old index.
      await new Promise((done) => setTimeout(done, 10));
    }
    const updated = await project.hits("red teal");
    project.remove("../pawl/index");
    expect(updated).toEqual(await project.hits("red teal"));
  });
  return fc.assert(property, { seed: 1, numRuns: 8 });
});

test("an index that is damaged, or cannot be written, changes no result", async () => {
  const project = notes();
  const expected = await project.hits("cmake");
  const index = cachePath(rootsOf(project.caller));
  const whole = fs.readFileSync(index);
  for (const damaged of ["", whole.subarray(0, 100), whole.toString("latin1").replace("CMake", "XMake")]) {
    fs.writeFileSync(index, damaged, "latin1");
    expect(await project.hits("cmake")).toEqual(expected);
  }
  project.remove("../pawl/index");
  project.write({ "../pawl/index": "" });
  expect(await project.hits("cmake")).toEqual(expected);
});

test("several processes search at once, and a terminal is sent no escape", async () => {
  const box = new Sandbox();
  onTestFinished(() => box.dispose());
  box.write({ "a/SKILL.md": skill("a", "Feeds the \x1b[2Jquick quokka", "## Food\nLeaves\n") });
  const answers = await Promise.all([1, 2, 3, 4].map(() => box.json("search", "quokka")));
  for (const answer of answers) expect(answer).toMatchObject([{ ref: "skills/a", type: "skill", name: "a" }]);
  expect((await box.sh("echo quokka | pawl search -")).stdout).toMatch(/^skills\/a .*\n {2}Feeds the quick quokka\n$/);
  expect((await box.run("show", "skills/a#food")).stdout).toMatch(/4 tokens.*\n\n## Food\nLeaves\n$/s);
});

test("curate's answer fits its budget, and holds the texts that there is room for", async () => {
  const project = library({
    "a/SKILL.md": skill("a", "Feeds a quokka", "Short."),
    "b/SKILL.md": skill("b", "Counts a quokka", "Long. ".repeat(2000)),
  });
  for (const tokens of [1, 40, 80, 200, 5000]) {
    expect(JSON.stringify(await project.curate("quokka", tokens)).length).toBeLessThanOrEqual(4 * tokens);
  }
  const loaded = async (tokens: number) =>
    (await project.curate("quokka", tokens)).map(({ ref, text }) => [ref, !!text]);
  expect(Object.fromEntries(await loaded(200))).toEqual({ "skills/a": true, "skills/b": false });
  expect(Object.fromEntries(await loaded(5000))).toEqual({ "skills/a": true, "skills/b": true });
});

test("a skill that is voted down does not give way to its own copy", async () => {
  const text = skill("review", "Reviews code");
  const project = library({ ".agents/skills/review/SKILL.md": text, ".claude/skills/review/SKILL.md": text });
  feedback(project.caller, "skills/review", false);
  expect(await project.hits("code")).toMatchObject([{ ref: "skills/review", score: 0.9167 }]);
});
