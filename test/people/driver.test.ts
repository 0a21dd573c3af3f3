import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { awaits, gives, HOLD, PASS, project, reject, statuses, step, useModel } from "../flow/project.ts";
import { type Sandbox, until } from "../support/pawl.ts";
import { initGit, outcome, unitsOf } from "./support.ts";

const THINK = "## think\nThink it over.";
const verdict = { type: "object", properties: { kind: { enum: ["bug", "fine"] } }, required: ["kind"] };

async function start(box: Sandbox) {
  const { id, code, next } = await outcome(box, "run", "w.md", "--engine", "driver");
  expect([code, next]).toEqual([3, `pawl brief ${id}`]);
  return { id, report: (unit: string, ...args: string[]) => outcome(box, "report", id, unit, ...args) };
}

test("a map, a route and a gate are driven to the end with `brief` and `report` alone", async () => {
  const box = project(
    [
      gives("files", ["a.ts", "b.ts", "c.ts"]),
      {
        id: "review",
        map: { over: "steps.files.output", concurrency: 2, reducer: "vote", unit: { output: verdict } },
      },
      {
        id: "choose",
        route: { input: "steps.review.output.kind", when: [{ match: "bug", step: "fix" }], default: "ok" },
      },
      { id: "fix", inputs: ["steps.review.output"], gate: { run: "test -e fix.txt", max_loops: 3 } },
      step("ok"),
    ],
    {},
    "## review\nReview the file.\n## fix\nFix it.\n### gate\nThe fix has a test.",
  );
  await initGit(box);
  const { id, report } = await start(box);
  const first = await outcome(box, "brief", id);
  expect([first.code, unitsOf(first)]).toEqual([0, ["review[0]", "review[1]"]]);
  expect(first.units[1]).toMatchObject({ item: "b.ts", folder: box.cwd, schema: verdict });
  expect(first.units[1].prompt).toMatch(/Review the file.*"required".*b\.ts/s);

  const piped = await box.sh(`echo '{"kind":"bug"}' | ${first.units[0].report} --tokens 10`);
  expect(piped.code).toBe(3);
  expect(piped.stdout).toMatch(/^==> review\[2\] \[c\.ts\] <==.*Still ready: review\[1\]\n/s);
  expect(unitsOf(await box.json("brief", id, "review[2]"))).toEqual(["review[2]"]);
  box.write({ "../answer.json": '\ufeff```json\r\n{"kind":"bug"}\r\n```\r\n' });
  await report("review[1]", "--file", "../answer.json", "--tokens", "20");
  expect(unitsOf(await report("review[2]", "--result", '{"kind":"fine"}'))).toEqual(["fix"]);

  expect(unitsOf(await report("fix", "--result", "Nothing yet"))).toEqual(["fix@2"]);
  box.write({ "fix.txt": "mended\n" });
  const [judge] = (await report("fix@2", "--result", "Fixed")).units;
  expect(judge.prompt).toMatch(/The fix has a test.*Fixed.*\+mended/s);
  expect((await report(judge.unit, "--result", "Looks good")).error.code).toBe("REPORT_INVALID");
  const [third] = (await report(judge.unit, "--result", reject("Add a test"))).units;
  expect(third.prompt).toContain("Add a test");
  await report(third.unit, "--result", "Fixed and tested");
  const done = await report("fix@3:judge", "--result", PASS);
  expect(done).toMatchObject({ code: 0, output: "Fixed and tested", units: [] });
  expect([statuses(done).ok, done.usage]).toEqual(["skipped", { units: 7, tokens: 30, costUsd: null }]);
});

test("a driver works in the unit's worktree, and what it did there lands only once a person has approved", async () => {
  const box = project([{ id: "think", isolation: "worktree", land: true, gate: { human: true } }], {}, THINK);
  await initGit(box);
  const { id, report } = await start(box);
  const [{ folder }] = (await box.json("brief")).units;
  box.write({ [join(folder, "idea.txt")]: "new\n" });
  await report("think", "--result", "Done");
  expect([(await box.json("questions"))[0].diff, box.exists("idea.txt")]).toEqual([
    expect.stringContaining("+new"),
    false,
  ]);
  expect([(await box.run("approve", id)).code, box.read("idea.txt")]).toEqual([0, "new\n"]);
});

test("a driver is told to report from outside its worktree, and what to do if its shell has stayed there", async () => {
  const box = project([{ id: "think", isolation: "worktree" }], {}, THINK);
  await initGit(box);
  const { id } = await start(box);
  expect((await box.run("brief")).stdout).toContain("Report from outside it");
  const [{ folder }] = (await box.json("brief")).units;
  const { stderr } = await box.sh(`cd '${folder}'; pawl report ${id} think --result Done; pawl brief ${id}`);
  expect(stderr).toMatch(/FOLDER_MISSING.*\n.*Change to your project's folder/);
});

test("a brief's prompt is the one that an engine is sent, less how that is run", async () => {
  const plan = { params: { tone: { default: "dry" } }, steps: [{ id: "think", map: { over: [{ n: 1 }] } }] };
  const box = project(plan, {}, THINK);
  const server = await useModel(box, () => "Done");
  await box.run("run", "w.md");
  await start(box);
  const [{ prompt }] = (await box.json("brief")).units;
  expect(server.requests[0]?.body.messages).toEqual([{ role: "user", content: expect.any(String) }]);
  expect(server.requests[0]?.body.messages[0].content.replace(/^# How you are run.*?(?=# Instructions)/s, "")).toBe(
    prompt,
  );
});

test("a bad report is refused with its errors, a repeat is harmless, and another result is stale", async () => {
  const box = project([{ id: "think", output: verdict }, step("after")], {}, THINK);
  const { id, report } = await start(box);
  const miss = await report("think", "--result", '{"kind":"maybe"}');
  expect(miss).toMatchObject({ code: 2, error: { code: "REPORT_INVALID", message: expect.stringContaining("kind") } });
  expect((await report("think")).error.message).toBe("The result is empty");
  expect((await report("thnk", "--result", "x")).error.hint).toMatch(/\nthink$/);
  const forged = await outcome(box, "signal", id, "report think 1", '{"ok":true,"value":{"kind":"bug"}}');
  expect(forged.error.code).toBe("SIGNAL_RESERVED");

  for (const text of ['{"kind":"bug"}', '{ "kind": "bug" }']) {
    const done = await report("think", "--result", text, "--tokens", "5", "--cost-usd", "0.25");
    expect([done.code, done.usage]).toEqual([0, { units: 2, tokens: 5, costUsd: 0.25 }]);
  }
  expect((await report("think", "--result", '{"kind":"fine"}')).error.code).toBe("REPORT_STALE");
  expect(box.lines("ran")).toEqual(["after"]);
});

test("of reports at once, one for each unit stands and its sender knows", async () => {
  const box = project([{ id: "think", map: { over: [0, 1] } }, step("after")], {}, THINK);
  const { id, report } = await start(box);
  const sent = ["a", "b", "c"].map((text, index) => report(`think[${index >> 1}]`, "--result", text));
  const [a, b, c] = await Promise.all(sent);
  expect([a, b, c].filter(({ code }) => code === 2).map(({ error }) => error.code)).toEqual(["REPORT_STALE"]);
  await until(async () => (await box.json("status")).status === "completed");
  expect(await box.json("output", id, "think")).toEqual([a.code === 2 ? "b" : "a", "c"]);
  expect(box.lines("ran")).toEqual(["after"]);
});

test("a failure is retried as a new brief, fails the run at last, and is briefed again after a resume", async () => {
  const box = project([{ id: "think", retry: { max: 1 } }], {}, THINK);
  const { report } = await start(box);
  for (const _ of [1, 2]) expect(unitsOf(await report("think", "--fail", "No network"))).toEqual(["think.2"]);
  const failed = await report("think.2", "--fail", "Still none", "--tokens", "7");
  expect(failed).toMatchObject({ code: 1, units: [], error: { message: expect.stringContaining("Still none") } });
  expect((await outcome(box, "resume")).steps[0].briefs).toMatchObject([{ unit: "think.3" }]);
  expect(await report("think.3", "--result", "Done")).toMatchObject({ code: 0, usage: { units: 3, tokens: 7 } });
});

test("reported tokens spend the budget, and a resume that raises it goes on", async () => {
  const steps = [{ id: "think", map: { over: [0, 1], concurrency: 1 } }];
  const box = project({ budget: { max_tokens: 100 }, steps }, {}, THINK);
  const { report } = await start(box);
  const spent = await report("think[0]", "--result", "a", "--tokens", "150");
  expect(spent).toMatchObject({ code: 1, error: { code: "BUDGET_EXCEEDED" } });
  await box.sh(spent.next);
  expect((await report("think[1]", "--result", "b")).output).toEqual(["a", "b"]);
});

test("work that is reported after another item has failed the run is kept for the resume", async () => {
  const box = project([{ id: "think", map: { over: [0, 1] } }], {}, THINK);
  const { report } = await start(box);
  expect((await report("think[0]", "--fail", "No")).code).toBe(1);
  expect((await report("think[1]", "--result", "kept")).status).toBe("failed");
  await box.run("resume");
  expect((await report("think[0].2", "--result", "again")).output).toEqual(["again", "kept"]);
});

test("a report after the unit's timeout is stale", async () => {
  const box = project([{ id: "think", timeout: "1ms" }], {}, THINK);
  const { id } = await outcome(box, "run", "w.md", "--engine", "driver");
  expect((await outcome(box, "report", id, "think", "--result", "late")).error.code).toBe("REPORT_STALE");
  expect(await box.json("brief")).toMatchObject({ units: [], next: `pawl resume ${id}` });
});

test("`report` returns a child's ready unit while a long command runs, which then goes on", async () => {
  const child = `---\nsteps: [{ id: think }]\n---\n${THINK}`;
  const steps = [{ id: "think" }, step("slow", HOLD), { id: "inner", uses: "./child.md", needs: ["think"] }];
  const box = project([...steps, step("last", awaits("go"))], {}, THINK);
  box.write({ "child.md": child, "pawl.yaml": "defaults: { engine: driver }" });
  const { id } = await outcome(box, "run", "w.md");
  const ready = await outcome(box, "report", id, "think", "--result", "a");
  expect([ready.code, unitsOf(ready), statuses(ready).slow]).toEqual([3, ["inner/think"], "running"]);
  box.write({ go: "" });
  expect((await outcome(box, "report", id, "inner/think", "--result", "b")).status).toBe("completed");
});

test("a secret in a report is neither stored nor quoted", async () => {
  const secret = "made-up-0123456789";
  const box = project([{ id: "think", output: { type: "object" } }], {}, THINK);
  box.env.DEPLOY_TOKEN = secret;
  const { id, report } = await start(box);
  expect(JSON.stringify(await report("think", "--result", secret))).not.toContain("made-up");
  const done = await box.run("report", id, "think", "--result", JSON.stringify({ key: secret }));
  expect([done.json, done.stderr.includes("A secret")]).toEqual([{ key: "[redacted]" }, true]);
  await until(() => box.processes().length === 0);
  const files = readdirSync(box.home, { recursive: true, withFileTypes: true }).filter((each) => each.isFile());
  expect(files.filter(({ parentPath, name }) => readFileSync(join(parentPath, name)).includes(secret))).toEqual([]);
});

test("the items of a map with a queue are briefed and counted as any others are", async () => {
  const box = project([{ id: "think", map: { over: [0, 1], queue: "q" } }], {}, THINK);
  box.start("worker", "--queue", "q");
  const { id } = await outcome(box, "run", "w.md", "--engine", "driver", "--detach");
  await until(async () => (await box.json("brief", id)).units.length === 2);
  await box.run("report", id, "think[1]", "--result", "b");
  const done = await outcome(box, "report", id, "think[0]", "--result", "a");
  expect([done.output, done.usage]).toEqual([["a", "b"], { units: 2, tokens: 0, costUsd: null }]);
});
