import { expect, test } from "vitest";
import { hasTerminal, onTerminal } from "../people/support.ts";
import { sandbox, until, workflow } from "../support/pawl.ts";
import { appIn, publish, skill } from "./support.ts";

const SHIP = "team//workflows/ship";
const script = (word: string) => `#!/bin/sh\necho ${word} >> ../ran\n`;
const TEAM = {
  "workflows/ship.md": workflow({ steps: [{ id: "go", uses: "scripts/go.sh", env: ["env/ci"] }] }),
  "scripts/go.sh": script("one"),
  "env/ci.env": "MODE=hush\n",
};
const untrusted = { code: "UNTRUSTED" };

async function folderBundle(files = {}) {
  const box = sandbox(files);
  await publish(box, { ...TEAM, "skills/a/SKILL.md": skill("a") });
  const app = appIn(box);
  await app.addBundle("../team", {});
  return { box, app, allow: async (target: string) => app.trust(await app.load(target, { forShowing: true })) };
}

test("with no terminal, run and rerun are refused with the command that trusts what has changed", async () => {
  const box = sandbox();
  const app = appIn(box);
  await app.addBundle((await publish(box, TEAM)).url, {});

  const refused = await box.run("run", SHIP, "--json");
  expect([refused.code, refused.json.error.code, box.lines("../ran")]).toEqual([2, "UNTRUSTED", []]);
  const { stdout } = await box.sh(refused.json.error.hint.split(": ")[1]);
  expect(stdout).toContain("echo one >> ../ran");
  expect(stdout).not.toContain("hush");
  const { id } = await box.json("run", SHIP);

  await publish(box, { "scripts/go.sh": script("two") });
  await app.updateBundles([], {});
  const again = await box.json("rerun", id, "--from", "go");
  expect(again.error).toMatchObject(untrusted);
  await box.sh(`${again.error.hint.split(": ")[1]} && pawl rerun ${id} --from go`);
  expect(box.lines("../ran")).toEqual(["one", "two"]);
});

test.skipIf(!hasTerminal)("on a terminal, run shows all of the text and asks once", async () => {
  const { box } = await folderBundle();
  box.write({ "../team/scripts/go.sh": `${script("one")}# \x1b]0;\n: unseen\n# \x07\n` });
  const codes = [];
  for (const answer of ["", "y"]) {
    const terminal = onTerminal(box, `pawl run ${SHIP}`);
    expect(await terminal.shows("[y/N]")).toMatch(/echo one.*\\u001b.*: unseen/s);
    terminal.type(`${answer}\r`);
    codes.push(await terminal.code);
  }
  codes.push(await onTerminal(box, `pawl run ${SHIP}`).code);
  expect([codes, box.lines("../ran")]).toEqual([
    [2, 0, 0],
    ["one", "one"],
  ]);
});

test("trust covers a child of one's own workflow, and lasts until the bundle's part changes", async () => {
  const own = (id: string) => ({ "own.md": workflow({ steps: [{ id, uses: SHIP }] }) });
  const { box, app, allow } = await folderBundle(own("a"));
  for (const target of ["own.md", "ship", "../team/workflows/ship.md"]) {
    await expect(app.load(target, {}), target).rejects.toMatchObject(untrusted);
  }

  await allow(SHIP);
  box.write({ ...own("b"), "../team/knowledge/new.md": "new" });
  expect((await app.load("own.md", {})).untrusted).toEqual([]);

  for (const file of ["scripts/go.sh", "env/ci.env"]) {
    box.write({ [`../team/${file}`]: `${TEAM[file]}# changed\n` });
    await expect(app.load("own.md", {}), file).rejects.toMatchObject(untrusted);
    await allow("own.md");
  }
  await expect(appIn(box, ".", { PAWL_HOME: box.path("../mate") }).load(SHIP, {})).rejects.toMatchObject(untrusted);
});

test("a bundle's script needs trust, and its skill on one's own prompt does not", async () => {
  const { app } = await folderBundle({
    "script.md": workflow({ steps: [{ id: "a", uses: "team//scripts/go.sh" }] }),
    "skill.md": workflow({ steps: [{ id: "a", engine: "driver", skills: ["team//skills/a"] }] }, "## a\n\nWork.\n"),
  });
  await expect(app.load("script.md", {})).rejects.toMatchObject(untrusted);
  expect((await app.load("skill.md", {})).untrusted).toEqual([]);
});

test("a skill that a bundle's workflow attaches is part of what is allowed", async () => {
  const { box, app, allow } = await folderBundle();
  box.write({
    "../team/workflows/ask.md": workflow(
      { steps: [{ id: "a", engine: "driver", skills: ["skills/a"] }] },
      "## a\n\nWork.\n",
    ),
  });
  await allow("ask");
  expect((await app.load("ask", {})).untrusted).toEqual([]);
  box.write({ "../team/skills/a/SKILL.md": skill("a", "Do something else.") });
  await expect(app.load("ask", {})).rejects.toMatchObject(untrusted);
});

test("what a bundle's workflow reaches outside its folder is shown and covered too", async () => {
  const { box, app, allow } = await folderBundle({ "../outside.sh": script("one") });
  box.write({ "../team/workflows/far.md": workflow({ steps: [{ id: "a", uses: "../../outside.sh" }] }) });
  await allow("far");
  box.write({ "../outside.sh": script("two") });
  await expect(app.load("far", {})).rejects.toMatchObject(untrusted);
});

test("a schedule's tick fails, and runs nothing, once the task has changed", async () => {
  const { box, app, allow } = await folderBundle();
  const task = (word: string) => ({
    "../team/tasks/t.yml": `version: 4\nschedule: "* * * * * *"\nrun: echo ${word} >> ../ran\n`,
  });
  box.write(task("one"));
  await expect(app.enableSchedule("team//tasks/t", "default")).rejects.toMatchObject(untrusted);
  await allow("team//tasks/t");
  await app.enableSchedule("team//tasks/t", "default");
  box.write(task("two"));

  box.start("worker");

  const id = await until(async () => (await app.schedules())[0].lastRun?.id);
  const { error } = await until(async () => app.view(id, { outputs: false }).then((run) => run.error && run));
  expect([error.hint, box.lines("../ran")]).toEqual([expect.stringContaining("pawl trust team//tasks/t"), []]);
});
