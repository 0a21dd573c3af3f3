import { expect, onTestFinished, test } from "vitest";
import { unitSignature } from "../../src/flow/record/signature.ts";
import { steps, workflow } from "../plan/project.ts";
import { Sandbox } from "../support/pawl.ts";
import { library, skill } from "./support.ts";

const API = "# API\n\n## Auth & keys\nSign it.\n```sh\n## not a heading\n```\n### Scopes\nFew.\n\n## Errors\nRetry.\n";
const prompt = (skills: string) => workflow(steps(`id: a, skills: [${skills}]`), "## a\nGo.\n");

test("a section runs to the next heading that is as high", () => {
  const project = library({ ".pawl/knowledge/api.md": API });
  for (const heading of ["auth--keys", "auth-keys", "Auth & keys"]) {
    expect(project.show(`knowledge/api#${heading}`).text).toBe(API.slice(7, API.indexOf("\n\n## Errors")));
  }
  const anchors = project.show("knowledge/api.md").sections.map(({ anchor }) => anchor);
  expect(anchors).toEqual(["api", "auth--keys", "scopes", "errors"]);
});

test.each([
  ["knowledge/apy", "knowledge/api"],
  ["api", "knowledge/api"],
  ["knowledge/api#erors", '"errors"'],
  ["projekt//knowledge/api", '"project"'],
  ["knowledge/../../.git/HEAD", "pawl search"],
])("a miss of %s suggests %s", (ref, near) => {
  const miss = expect.objectContaining({ code: "NOT_FOUND", hint: expect.stringContaining(near) });
  expect(() => library({ ".pawl/knowledge/api.md": API }).show(ref)).toThrow(miss);
});

test("skills are frozen into the prompt, and an edit to one is an edit to the unit", async () => {
  const project = library({
    "main.md": prompt("tidy, 'knowledge/api#errors'"),
    ".claude/skills/tidy/SKILL.md": skill("tidy", "Tidies", "Sort the imports."),
    ".claude/skills/tidy/scripts/sort.py": "",
    "../pawl/knowledge/api.md": API,
  });
  const before = await project.plan("main.md");
  const { unit } = before.steps[0];
  expect(unit.skills).toEqual(["project//skills/tidy", "user//knowledge/api"]);
  expect(unit.instructions).toMatch(/^Go\..*Sort the imports\..*scripts\/sort\.py.*Retry\./s);
  expect(unit.instructions).not.toMatch(/Sign it|Tidies/);
  project.write({ ".claude/skills/tidy/SKILL.md": "Sort nothing." });
  const after = await project.plan("main.md");
  expect(unitSignature(after.steps[0].unit, after)).not.toBe(unitSignature(unit, before));
});

test.each([
  [prompt("skills/missing"), "There is no asset"],
  [prompt("secrets/KEY"), "no prompt may show"],
  [prompt("knowledge/big"), "the limit is"],
  [workflow(steps("id: a, run: ls, skills: [knowledge/big]")), "no meaning for a command"],
])("%j is refused", async (text, words) => {
  const project = library({ "main.md": text, ".pawl/secrets/KEY": "x", ".pawl/knowledge/big.md": "x".repeat(3e5) });
  await expect(project.plan("main.md")).rejects.toThrow(words);
});

test("an added bundle's assets resolve, and it may not steer programs", async () => {
  const box = new Sandbox();
  onTestFinished(() => box.dispose());
  box.write({
    "../team/workflows/ship.md": workflow(steps("id: a, uses: scripts/ship.sh, env: [env/fine]")),
    "../team/workflows/preload.md": workflow(steps("id: a, run: ls, env: { LD_PRELOAD: x.so }")),
    "../team/scripts/ship.sh": "echo team",
    "../team/env/fine.env": "REGION=north\n",
    "../team/env/path.env": "PATH=/x\n",
    ".pawl/scripts/ship.sh": "echo project",
    "own.md": workflow(steps("id: a, uses: team//scripts/ship.sh, env: { PATH: /x }")),
    "file.md": workflow(steps("id: a, run: ls, env: [team//env/path]")),
  });
  await box.run("add", "../team", "--name", "team");
  for (const target of ["team//workflows/ship", "ship", "own.md"]) {
    expect((await box.json("plan", target)).steps[0].unit.command.script.text).toBe("echo team");
  }
  for (const target of ["team//preload", "file.md"]) {
    expect((await box.json("plan", target)).error.message).toContain("an added bundle may not");
  }
});

test("an added bundle's env file that is edited during a run may not steer programs either", async () => {
  const box = new Sandbox();
  onTestFinished(() => box.dispose());
  box.write({
    "../team/knowledge/a.md": "A.",
    "../team/env/e.env": "REGION=north\n",
    "main.md": workflow(
      steps("id: a, run: echo LD_PRELOAD=x.so >> ../team/env/e.env", "id: b, run: echo $REGION, env: [team//env/e]"),
    ),
  });
  await box.run("add", "../team", "--name", "team");
  const run = await box.json("run", "main.md");
  expect([run.status, run.error.message]).toEqual(["blocked", expect.stringContaining("sets LD_PRELOAD")]);
  box.write({ "../team/env/e.env": "REGION=south\n" });
  expect((await box.json("resume")).steps[1].output).toBe("south");
});

test("a miss says that a bundle's folder is gone", () => {
  const project = library({ ".pawl/bundles.lock": '{"version":1,"bundles":[{"name":"team","source":"../team"}]}' });
  expect(() => project.show("team//skills/a")).toThrow(
    expect.objectContaining({ hint: expect.stringContaining("pawl update team --to") }),
  );
});
