import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { sandbox, workflow } from "../support/pawl.ts";
import { appIn, skill, tarball } from "./support.ts";

const LONG = `skills/review/references/${"é".repeat(90)}.md`;

test("pack takes the assets of every layout and no secret, and its tarball can be added", async () => {
  const box = sandbox({
    ".pawl/workflows/ship.md": workflow({ steps: [{ id: "a", uses: "./lib/go.sh" }] }),
    ".pawl/workflows/lib/go.sh": "#!/bin/sh\n",
    ".pawl/workflows/local.env": "A=hush-1",
    ".pawl/env/prod.env": "API_TOKEN=hush-hush-2",
    ".pawl/secrets/TOKEN": "hush-hush-3",
    ".claude/settings.local.json": "hush-4",
    ".claude/skills/review/SKILL.md": skill("review"),
    [`.claude/${LONG}`]: "long",
    ".claude/skills/review/.env": "A=hush-5",
    ".claude/skills/review/scripts/secrets/key": "hush-6",
    "src/index.js": "hush-7",
  });
  symlinkSync(".env", box.path(".claude/skills/review/settings.txt"));
  symlinkSync("../secrets/TOKEN", box.path(".pawl/workflows/token.txt"));

  const packed = await box.json("pack");

  expect(packed.files).toEqual(["skills/review/SKILL.md", LONG, "workflows/lib/go.sh", "workflows/ship.md"]);
  expect(packed.leftOut).toEqual([
    "env/prod",
    "secrets/TOKEN",
    "skills/review/.env",
    "skills/review/scripts/secrets/key",
    "skills/review/settings.txt",
    "workflows/local.env",
  ]);
  const bytes = readFileSync(packed.path);
  expect(String(gunzipSync(bytes))).not.toContain("hush");
  expect(readFileSync((await appIn(box).pack(undefined, "again.tgz")).path)).toEqual(bytes);
  const { root, assets } = await appIn(box).addBundle("project.tgz", { name: "kit" });
  expect([assets, readFileSync(join(root, LONG), "utf8")]).toEqual([2, "long"]);

  for (const value of ["hush-hush-2", "hush-hush-3"]) {
    box.write({ ".pawl/knowledge/api.md": `The token is ${value}.` });
    await expect(appIn(box).pack(".pawl", undefined)).rejects.toMatchObject({ code: "SECRET_FOUND" });
  }
});

test("sync keeps its own copies up to date, and touches nothing else", async () => {
  const box = sandbox({
    "../team/skills/review/SKILL.md": skill("review"),
    "../team/skills/review/scripts/old.sh": "#!/bin/sh\n",
    "../team/skills/deploy/SKILL.md": skill("deploy"),
    ".claude/skills/deploy/SKILL.md": "mine",
  });
  const app = appIn(box);
  await app.addBundle("../team", {});
  const actions = async (...given: Parameters<typeof app.sync>) =>
    (await app.sync(...given)).map(({ path, action }) => `${action} ${path.slice(box.cwd.length + 1)}`);

  const first = await box.run("sync", "team");
  expect([first.code, first.stdout]).toEqual([
    1,
    expect.stringMatching(/skipped +\.claude\/skills\/deploy +Pawl did not write it/),
  ]);
  expect(box.read(".agents/skills/deploy/SKILL.md")).toBe(skill("deploy"));
  expect(await actions(["skills/review"], {})).toEqual([
    "unchanged .claude/skills/review",
    "unchanged .agents/skills/review",
  ]);

  await box.sh("rm ../team/skills/review/scripts/old.sh");
  box.write({ "../team/skills/review/SKILL.md": skill("review", "new"), ".agents/skills/review/notes.md": "mine" });
  expect(await actions([], {})).toEqual([
    "written .claude/skills/review",
    "unchanged .agents/skills/deploy",
    "skipped .agents/skills/review",
  ]);
  expect(box.read(".claude/skills/review/SKILL.md")).toContain("new");
  expect(box.exists(".claude/skills/review/scripts/old.sh")).toBe(false);

  expect(await actions(["team"], { remove: true })).toEqual([
    "removed .claude/skills/review",
    "removed .agents/skills/deploy",
    "skipped .agents/skills/review",
  ]);
  expect([box.read(".claude/skills/deploy/SKILL.md"), box.read(".agents/skills/review/notes.md")]).toEqual([
    "mine",
    "mine",
  ]);
});

test("sync follows the original of a project's own skill, whose ref the copy has taken", async () => {
  const box = sandbox({ "lib/review/SKILL.md": skill("review") });
  await appIn(box).sync(["skills/review"], { agents: ["gemini"] });
  box.write({ "lib/review/SKILL.md": skill("review", "new") });

  await appIn(box).sync([], {});
  await appIn(box).sync(["skills/review"], { agents: ["copilot"], user: true });

  for (const copy of [".gemini", "../home/.copilot"])
    expect(box.read(`${copy}/skills/review/SKILL.md`)).toContain("new");
});

test("pack refuses what a run would hide, wherever in the project it packs from", async () => {
  const box = sandbox({
    ".pawl/env/prod.env": `DATABASE_URL=postgres://app:s3cr3tpassw0rd@db/x\nAPI_TOKEN=\${secret:TOKEN}\nREGION=eu-west-1`,
    ".pawl/secrets/TOKEN": "hush-hush-hush",
    "../elsewhere/.pawl/.keep": "",
  });
  const app = appIn(box, ".", { DEPLOY_KEY: "from-the-shell" });
  const say = (text: string) => box.write({ ".pawl/skills/s/SKILL.md": skill("s", text) });
  for (const [text, label] of [
    ["postgres://app:s3cr3tpassw0rd@db/x", "DATABASE_URL in env/prod"],
    ["from-the-shell", "DEPLOY_KEY"],
    [btoa("hush-hush-hush"), "secrets/TOKEN"],
    ["hush-hush-hush", "secrets/TOKEN"],
  ]) {
    say(text);
    for (const what of [undefined, ".pawl/skills/s"]) {
      const refusal = { code: "SECRET_FOUND", message: expect.stringContaining(label) };
      await expect(app.pack(what, "out.tgz")).rejects.toMatchObject(refusal);
    }
  }
  const fromOutside = appIn(box, "../elsewhere").pack(box.path(".pawl/skills/s"), undefined);
  await expect(fromOutside).rejects.toMatchObject({ code: "SECRET_FOUND" });
  expect(box.exists("out.tgz")).toBe(false);

  say(`Use \${secret:TOKEN} in eu-west-1.`);
  expect((await app.pack(undefined, "out.tgz")).files).toEqual(["skills/s/SKILL.md"]);
});

test("pack replaces only its own archives, and none that a bundle is pinned to", async () => {
  const theirs = tarball({ "package/skills/a/SKILL.md": skill("a") });
  const box = sandbox({
    [`.pawl/knowledge/${"é".repeat(90)}.md`]: "long",
    "team.tgz": theirs,
    "other.tgz": theirs,
    "text.tgz": "text",
  });
  const app = appIn(box);
  await app.addBundle("./team.tgz", {});
  const refusal = { code: "FILE_EXISTS" };
  await expect(app.pack("team", undefined)).rejects.toMatchObject(refusal);
  for (const output of ["other.tgz", "text.tgz"]) await expect(app.pack("team", output)).rejects.toMatchObject(refusal);
  expect(readFileSync(box.path("team.tgz"))).toEqual(theirs);

  await app.pack(undefined, "kit.tgz");
  box.write({ ".pawl/knowledge/more.md": "more" });
  for (const _again of [1, 2]) expect((await app.pack(undefined, "kit.tgz")).files).toHaveLength(2);
  await app.addBundle("kit.tgz", {});
  await expect(app.pack(undefined, "kit.tgz")).rejects.toMatchObject(refusal);
});

test("a copy in the home folder follows only the project that it came from", async () => {
  const box = sandbox({
    ".pawl/skills/style/SKILL.md": skill("style", "A"),
    "../b/.pawl/skills/style/SKILL.md": skill("style", "B"),
    "../team-a/skills/review/SKILL.md": skill("review", "A"),
    "../team-b/skills/review/SKILL.md": skill("review", "B"),
    "../all/skills/deploy/SKILL.md": skill("deploy"),
  });
  const [a, b] = [appIn(box), appIn(box, "../b")];
  await a.addBundle("../team-a", { name: "team" });
  await b.addBundle("../team-b", { name: "team" });
  await a.addBundle("../all", { user: true });
  const how = { agents: ["claude"], user: true };
  await a.sync(["skills/style", "team", "all"], how);

  const skipped = { action: "skipped", why: expect.stringContaining("another project") };
  expect(await b.sync([], how)).toMatchObject([{ action: "unchanged" }, skipped, skipped]);
  expect(await b.sync(["skills/style"], how)).toMatchObject([skipped]);
  await expect(b.sync(["user//skills/style"], {})).rejects.toMatchObject({ code: "NOT_FOUND" });
  expect(box.read("../home/.claude/skills/style/SKILL.md")).toBe(skill("style", "A"));

  box.write({ ".pawl/skills/style/SKILL.md": skill("style", "new") });
  expect((await a.sync([], how)).map(({ action }) => action)).toEqual(["unchanged", "unchanged", "written"]);
  await a.sync(["user//skills/style"], {});
  expect(Object.keys(JSON.parse(box.read(".claude/skills/style/.pawl-sync.json")))).toEqual(["ref", "file", "digest"]);

  await b.sync(["skills/style"], { ...how, remove: true });
  expect(await b.sync(["skills/style"], how)).toMatchObject([{ action: "written" }]);
});

test("sync names the files of a skill that it leaves out", async () => {
  const files = [".env.example", "env/a.md", "references/api.md", "references/env/vars.md", "templates/example.env"];
  const box = sandbox({
    ".pawl/skills/s/SKILL.md": skill("s"),
    ...Object.fromEntries(files.map((file) => [`.pawl/skills/s/${file}`, "text"])),
  });
  const leftOut = [".env.example", "env/", "references/env/vars.md", "templates/example.env"];

  const { code, stdout } = await box.run("sync", "skills/s", "--agent", "claude");

  expect([code, stdout]).toEqual([0, expect.stringContaining(`left out: ${leftOut.join(", ")}`)]);
  expect(box.exists(".claude/skills/s/references/api.md")).toBe(true);
  expect(await appIn(box).sync([], {})).toMatchObject([{ action: "unchanged", leftOut }]);
});

test("pack names a file that a workflow uses and the archive lacks", async () => {
  const child = workflow({ steps: [{ id: "a", run: "true" }] });
  const steps = ["../lib/c.md", "./near.md", "team//workflows/t"].map((uses, n) => ({ id: `s${n}`, uses }));
  const box = sandbox({
    ".pawl/workflows/w.md": workflow({ steps }),
    ".pawl/workflows/near.md": child,
    ".pawl/workflows/broken.md": "---\nsteps: [",
    ".pawl/tasks/t.yml": JSON.stringify({ version: 4, uses: "../../bin/go.sh" }),
    ".pawl/lib/c.md": child,
    "bin/go.sh": "#!/bin/sh\n",
    "../team/workflows/t.md": child,
  });
  await appIn(box).addBundle("../team", {});
  expect((await appIn(box).pack(undefined, undefined)).leftOut).toEqual([".pawl/lib/c.md", "bin/go.sh"]);
});
