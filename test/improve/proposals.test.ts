import { applyPatch } from "diff";
import { expect, test } from "vitest";
import { diffOf } from "../../src/library/diff.ts";
import { appIn, skill, tarball } from "../share/support.ts";
import { sandbox } from "../support/pawl.ts";
import { serve } from "../units/engines/harness.ts";

const FILE = ".pawl/skills/review/SKILL.md";
const BETTER = skill("review", "Do it well.\nRun the tests.");

const configFor = (endpoint: string) =>
  JSON.stringify({ engines: { m: { kind: "llm", endpoint, model: "m" } }, defaults: { engine: "m" } });

test("improve turns feedback into a proposal, which changes nothing until it is accepted", async () => {
  const server = await serve([JSON.stringify({ summary: "Says to test", text: BETTER })]);
  const box = sandbox({
    "pawl.yaml": configFor(server.openai),
    [FILE]: skill("review"),
    ".pawl/secrets/TOKEN": "hush-hush-hush",
    "team.tgz": tarball({ "skills/pinned/SKILL.md": skill("pinned") }),
  });
  const app = appIn(box);
  await app.addBundle("team.tgz", {});
  for (const ref of ["skills/review", "skills/pinned", "secrets/TOKEN"])
    await app.feedback(ref, false, "It skips the tests");

  const { json: run, stderr } = await box.run("improve", "--json");

  expect(run).toMatchObject({ workflow: "improve", status: "completed", output: [expect.any(String)] });
  expect(stderr).toContain("Skipped team//skills/pinned");
  expect(
    server.requests.map(({ text }) => /Do it well.*It skips the tests|It skips the tests.*Do it well/s.test(text)),
  ).toEqual([true]);
  expect(box.read(FILE)).toBe(skill("review"));
  const [id] = run.output;
  expect(await box.json("proposal", "list")).toMatchObject([{ id, status: "pending", summary: "Says to test" }]);
  expect(applyPatch(skill("review"), (await box.run("proposal", "diff", id.slice(0, 4))).stdout)).toBe(BETTER);

  await box.run("proposal", "accept", id);
  expect(box.read(FILE)).toBe(BETTER);
  expect([await box.json("improve"), server.requests.length]).toEqual([null, 1]);
});

async function proposed(text: string) {
  const box = sandbox({ [FILE]: text });
  const app = appIn(box);
  await app.feedback("skills/review", false, "It skips the tests");
  const { assets } = await app.gatherFeedback([]);
  const file = () => app.fileDrafts(assets, [{ summary: "", text: BETTER.trim() }]);
  return { box, app, file, id: (await file())[0] };
}

test("accepting keeps a file's byte order mark and line ends, and reverting gives back its bytes", async () => {
  const windows = (text: string) => `\ufeff${text.replaceAll("\n", "\r\n")}`;
  const { box, app, id, file } = await proposed(windows(skill("review")));
  expect([await file(), (await app.proposals(true)).length]).toEqual([[id], 1]);
  await expect(app.decideProposal(id, "revert")).rejects.toMatchObject({ code: "PROPOSAL_DECIDED" });

  await app.decideProposal(id, "accept");
  expect(box.read(FILE)).toBe(windows(BETTER));
  await app.decideProposal(id, "revert");
  expect(box.read(FILE)).toBe(windows(skill("review")));
});

test("a file that has changed is never overwritten, and its feedback is not lost", async () => {
  const { box, app, id } = await proposed(skill("review"));
  await app.decideProposal(id, "accept");
  box.write({ [FILE]: "edited" });
  await expect(app.decideProposal(id, "revert")).rejects.toMatchObject({ code: "PROPOSAL_STALE" });

  const stale = await proposed(skill("review"));
  stale.box.write({ [FILE]: "edited" });
  await expect(stale.app.decideProposal(stale.id, "accept")).rejects.toMatchObject({ code: "PROPOSAL_STALE" });
  expect((await stale.app.gatherFeedback([])).assets).toEqual([]);
  await stale.app.decideProposal(stale.id, "reject");
  expect((await stale.app.gatherFeedback([])).assets).toMatchObject([{ text: "edited" }]);
  expect([box.read(FILE), stale.box.read(FILE)]).toEqual(["edited", "edited"]);
});

test("feedback on a copy that sync made is answered in its original", async () => {
  const box = sandbox({ "../team/skills/review/SKILL.md": skill("review") });
  const app = appIn(box);
  await app.addBundle("../team", {});
  await app.sync(["team"], {});
  await app.feedback("project//skills/review", false, "It skips the tests");
  await app.fileDrafts((await app.gatherFeedback([])).assets, [{ summary: "", text: BETTER }]);
  expect(await app.proposals(false)).toMatchObject([{ path: box.path("../team/skills/review/SKILL.md") }]);
});

test("texts with nothing in common still get a diff that applies", () => {
  const [before, after] = ["a", "b"].map((letter) =>
    Array.from({ length: 1500 }, (_, n) => `${letter}${n}\n`).join(""),
  );
  expect(applyPatch(before, diffOf("file", before, after))).toBe(after);
});

test("improve says why the driver cannot draft", async () => {
  const { error } = await sandbox({}).json("improve", "--engine", "driver");
  expect([error.code, error.message]).toEqual(["USAGE", expect.stringContaining("The driver cannot draft")]);
});

test("an asset that holds a redacted value is skipped before any draft, and keeps its feedback", async () => {
  const server = await serve([JSON.stringify({ summary: "Says to test", text: BETTER })]);
  const box = sandbox({
    "pawl.yaml": configFor(server.openai),
    [FILE]: skill("review"),
    ".pawl/skills/db/SKILL.md": skill("db", "Log in with password postgres1"),
  });
  const app = appIn(box);
  for (const ref of ["skills/review", "skills/db"]) await app.feedback(ref, false, "It skips the tests");
  box.env.DB_PASSWORD = "postgres1";

  const { stderr } = await box.run("improve");

  expect(stderr).toMatch(/Skipped project\/\/skills\/db: .*DB_PASSWORD/);
  expect(server.requests).toHaveLength(1);
  expect(await app.proposals(false)).toMatchObject([{ ref: "project//skills/review" }]);
  expect((await app.gatherFeedback([])).assets).toMatchObject([{ ref: "project//skills/db" }]);
});
