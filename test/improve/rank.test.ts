import fc from "fast-check";
import { expect, test } from "vitest";
import { boostsOf } from "../../src/library/improve/boosts.ts";
import { castVotes } from "../../src/library/improve/votes.ts";
import { rootsOf } from "../../src/library/operations/roots.ts";
import { appIn, skill } from "../share/support.ts";
import { type Sandbox, sandbox, until, workflow } from "../support/pawl.ts";
import { serve } from "../units/engines/harness.ts";

const standings = (box: Sandbox) => Object.fromEntries(boostsOf(rootsOf(box)));

test("a note is found by search, and never replaces another", async () => {
  const box = sandbox();
  const app = appIn(box);
  const { json } = await box.sh(
    `printf 'Staging: "needs" the VPN\\n---\\nAsk ops.\\n' | pawl remember - --tag tunnel --json`,
  );

  expect(json.ref).toBe("project//memories/staging-needs-the-vpn-ask-ops");
  expect((await app.search("tunnel", {}))[0]).toMatchObject({
    type: "memory",
    description: 'Staging: "needs" the VPN',
  });
  const refs = [];
  for (const text of ["部署 需要", "部署, 需要!", "部署 需要"])
    refs.push((await app.remember(text, { user: true })).ref);
  expect(refs).toEqual(["user//memories/部署-需要", "user//memories/部署-需要-2", "user//memories/部署-需要"]);
  await expect(app.remember("x", { name: "部署-需要", user: true })).rejects.toMatchObject({ code: "FILE_EXISTS" });
  await expect(app.remember("x", { name: "../x" })).rejects.toMatchObject({ code: "USAGE" });
  await expect(app.remember(`Use ghp_${"a".repeat(36)}`, {})).rejects.toMatchObject({ code: "SECRET_FOUND" });
});

test("feedback reorders equal hits, in its own project only", async () => {
  const twins = (top: string) => ({
    [`${top}/.pawl/skills/a/SKILL.md`]: skill("juggle", "aa"),
    [`${top}/.pawl/skills/b/SKILL.md`]: skill("juggle", "bb"),
  });
  const box = sandbox({ ...twins("."), ...twins("../other") });
  const order = async (cwd: string) => (await appIn(box, cwd).search("juggle", {})).map(({ ref }) => ref);
  const [first, second] = await order(".");

  expect(await box.json("feedback", first, "--negative")).toEqual({ ref: `project//${first}`, boost: -1 / 3 });

  expect([await order("."), await order("../other")]).toEqual([
    [second, first],
    [first, second],
  ]);
});

test("no votes take a standing past its bounds, and a run's last vote is its only one", () => {
  const box = sandbox();
  let number = 0;
  const weights = fc.array(fc.double({ min: -1, max: 1, noNaN: true }), { minLength: 1, maxLength: 300 });
  const property = fc.property(weights, (all) => {
    const [many, one] = [`user//skills/${number++}`, `user//skills/${number++}`];
    castVotes(
      rootsOf(box),
      all.flatMap((weight) => [
        { ref: many, weight, reasons: [] },
        { ref: one, run: "r", weight, reasons: [] },
      ]),
    );
    expect(Math.abs(standings(box)[many])).toBeLessThan(1);
    expect(standings(box)[one]).toBeCloseTo(all.at(-1) / (Math.abs(all.at(-1)) + 2));
  });
  fc.assert(property, { seed: 7, numRuns: 10 });
});

test("a run's gates vote once on its skills, through a resume and a rerun, and on a worker too", async () => {
  const server = await serve(["Done."]);
  const steps = [
    { id: "free", skills: ["skills/ungated"] },
    { id: "work", skills: ["skills/used"], gate: { run: "echo not yet; test -f ../ok", max_loops: 2 } },
  ];
  const box = sandbox({
    "pawl.yaml": JSON.stringify({
      engines: { m: { kind: "llm", endpoint: server.openai, model: "m" } },
      defaults: { engine: "m" },
    }),
    ".pawl/skills/used/SKILL.md": skill("used"),
    ".pawl/skills/ungated/SKILL.md": skill("ungated"),
    "w.md": workflow(
      { workspace: "none", steps: [...steps, { id: "last", run: "true" }] },
      "## free\n\nWork.\n\n## work\n\nWork.\n",
    ),
  });

  const { id, status } = await box.json("run", "w.md");
  expect([status, standings(box)]).toEqual(["failed", { "project//skills/used": -0.2 }]);
  expect((await appIn(box).gatherFeedback([])).assets).toMatchObject([
    { feedback: [{ said: [expect.stringContaining("not yet")] }] },
  ]);

  // The second try is checked again and passes: one try rejected, and one accepted.
  box.write({ "../ok": "" });
  expect([(await box.json("resume", id)).status, standings(box)]).toEqual(["completed", { "project//skills/used": 0 }]);

  await box.run("rerun", id, "--from", "last");
  expect([server.requests.length, standings(box)]).toEqual([3, { "project//skills/used": 0 }]);
  box.start("worker");
  await box.run("run", "w.md", "--queue", "default");
  await until(() => standings(box)["project//skills/used"] !== 0);
  expect(standings(box)).toEqual({ "project//skills/used": 0.2 });
});
