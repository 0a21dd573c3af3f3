import { expect, test } from "vitest";
import { CONTEXT, HOLD, inGit, project, statuses, step } from "../flow/project.ts";
import { until } from "../support/pawl.ts";
import { initGit, outcome } from "./support.ts";

const names = (run: any) => run.steps.flatMap(({ questions = [] }: any) => questions.map(({ name }: any) => name));

test("after a rejection and its rework no resume gets past the person, and the command has checked again", async () => {
  const gate = { run: "echo check >> ran", human: "Publish this?" };
  const box = project([step("draft", CONTEXT, { output: {}, gate }), step("publish")]);
  const asked = await outcome(box, "run", "w.md");
  const { id } = asked;
  expect(asked).toMatchObject({ code: 3, status: "waiting", next: `pawl approve ${id} draft@1` });
  expect(asked.steps[0].questions).toMatchObject([{ question: "Publish this?" }]);

  expect((await outcome(box, "reject", id, "-m", "Too long")).code).toBe(3);
  for (const _ of [1, 2]) expect(names(await outcome(box, "resume"))).toEqual(["draft@2"]);
  expect(box.lines("ran")).toEqual(["draft", "check", "draft", "check"]);
  // The command that was printed for the first try says nothing about the second.
  expect(await outcome(box, "approve", id, "draft@1")).toMatchObject({ code: 2, error: { code: "QUESTION_CLOSED" } });

  const done = await outcome(box, "approve", id, "draft");
  expect([done.code, done.steps[0].output.feedback, box.lines("ran").at(-1)]).toEqual([0, "Too long", "publish"]);
});

test("an approval is void when files have changed since the question, which is checked and asked again", async () => {
  const gate = { run: "echo check >> ran", human: true };
  const box = project([step("edit", "echo good > a.txt; echo edited", { gate }), step("publish")]);
  await initGit(box);
  const { id } = await outcome(box, "run", "w.md");
  box.write({ "a.txt": "slipped in\n" });
  const status = await box.run("status");
  for (const text of ["Approve this result?", "│ edited", "│ +good", `pawl reject ${id} edit@1 -m`])
    expect(status.stdout).toContain(text);

  const voided = await box.run("approve", id);
  expect([voided.code, box.lines("ran")]).toEqual([3, ["edit", "check", "check"]]);
  expect(voided.stderr).toMatch(/the approval is void.*\+slipped in/s);
  // Repeating the first command approves nothing new.
  expect(names(await outcome(box, "approve", id, "edit@1"))).toEqual(["edit@1~2"]);
  expect((await outcome(box, "approve", id)).status).toBe("completed");
});

test("an approval covers an env file that git sees, whose values are never shown", async () => {
  const box = project([step("edit", "echo TARGET=testing > .pawl/env/d.env", { gate: { human: true } })]);
  box.write({ ".pawl/env/d.env": "TARGET=staging\n" });
  await initGit(box);
  const asked = await box.run("run", "w.md");
  box.write({ ".pawl/env/d.env": "TARGET=production\n" });
  const { id } = await box.json("status");

  const voided = await box.run("approve", id);

  expect([asked.stderr, voided.stderr]).toEqual([expect.stringContaining("d.env"), expect.stringContaining("is void")]);
  expect(asked.stderr + voided.stderr).not.toContain("TARGET");
  expect((await outcome(box, "approve", id)).status).toBe("completed");
});

test("secrets that were replaced or left out since a unit wrote them neither void an approval nor show", async () => {
  const keys = { env: { A: `\${secret:a}` }, gate: { human: true } };
  const box = project([step("edit", "echo $A $MY_TOKEN > conf", keys)]);
  box.write({ ".pawl/secrets/a": "the-first-secret" });
  await initGit(box, "ran\n.pawl/secrets/\n");
  await box.sh("MY_TOKEN=the-callers-secret pawl run w.md");
  box.write({ ".pawl/secrets/a": "its-successor", other: "" });
  const { id } = await box.json("status");

  expect((await box.run("approve", id)).stderr).toMatch(/ENV_CHANGED.*MY_TOKEN/);
  expect((await box.run("resume", id)).stderr).toContain("+[redacted] [redacted]");
  box.write({ ".pawl/secrets/a": "a-third-value" });
  expect((await outcome(box, "approve", id)).status).toBe("completed");
});

test("secrets that a unit has staged stay out of the question, and deleting one voids the approval", async () => {
  const script = "echo $A > conf; git add -A";
  const box = project([step("edit", script, { env: { A: `\${secret:a}` }, gate: { human: true } })]);
  await initGit(box);
  box.write({ ".pawl/secrets/a": "the-first-secret", ".pawl/secrets/unused": "an-unused-secret" });
  const asked = await box.run("run", "w.md");
  await box.sh("echo its-successor > .pawl/secrets/a; pawl questions; rm .pawl/secrets/unused");

  const voided = await box.run("approve", (await box.json("status")).id);

  expect(voided.stderr).toMatch(/is void.*\+\[redacted\]/s);
  expect(asked.stderr + voided.stderr).not.toMatch(/-secret|successor/);
});

test("each item of a map and each child has its own question, and an unclear answer is refused with the choices", async () => {
  const map = { over: ["x", "y"] };
  const box = project(
    [
      step("each", 'echo "$PAWL_ITEM"', { map, gate: { each: true, human: true } }),
      { id: "deploy", uses: "./child.md", map, needs: [] },
    ],
    { child: [step("upload", "echo up", { gate: { human: true } })] },
  );
  const { id } = await outcome(box, "run", "w.md");
  const all = ["each[0]@1", "each[1]@1", "deploy[0]/upload@1", "deploy[1]/upload@1"];
  expect((await box.json("questions")).map(({ name }: any) => name)).toEqual(all);
  const unclear = await outcome(box, "approve", id, "deploy/upload");
  expect(unclear).toMatchObject({ code: 2, error: { code: "QUESTION_AMBIGUOUS" } });
  expect(unclear.error.hint.split("\n").slice(1)).toEqual(all.slice(2));
  expect((await outcome(box, "approve", id, "eac")).error.code).toBe("NO_QUESTION");

  await box.run("reject", id, "y", "-m", "No");
  const { next } = await outcome(box, "approve", id, "deploy[1]");
  expect((await box.sh(next)).code).toBe(3);
  await box.run("approve", id, "deploy");
  expect((await outcome(box, "approve", id, "each[1]")).status).toBe("completed");
  expect(box.lines("ran").sort()).toEqual(["each:x", "each:y", "each:y", "upload", "upload"]);
});

test("a live owner takes the answer, and of two opposite answers at once exactly one stands", async () => {
  const box = project([step("ask", "echo a", { gate: { human: true } }), step("slow", HOLD, { needs: [] })]);
  const running = box.start("run", "w.md", "--json");
  const { id } = await until(async () => {
    const run = await box.json("status");
    return run.steps?.[0].questions && run;
  });
  const [yes, no] = await Promise.all([box.run("approve", id, "ask@1"), box.run("reject", id, "ask@1", "-m", "Again")]);
  expect([yes.code, no.code].sort()).toEqual([0, 2]);
  box.write({ go: "" });
  expect((await running.done).json.status).toBe(yes.code === 0 ? "completed" : "waiting");
});

test("a signal answers no question, a rejection needs a reason, and a canceled run takes no verdict", async () => {
  const box = project([step("ask", "echo a", { gate: { human: true } })]);
  const { id } = await outcome(box, "run", "w.md");
  const forged = await outcome(box, "signal", id, "answer ask/answer", '{"approved":true}');
  expect(forged).toMatchObject({ code: 2, error: { code: "SIGNAL_RESERVED" } });
  expect((await outcome(box, "reject", id, "-m", " ")).error.code).toBe("USAGE");
  await box.run("cancel", id);
  expect((await outcome(box, "approve", id, "ask@1")).error.code).toBe("QUESTION_CLOSED");
  expect(names(await outcome(box, "resume"))).toEqual(["ask@1"]);
});

test("a rerun keeps the approved result and asks again", async () => {
  const box = inGit(project([step("draft", "echo a", { gate: { human: true } }), step("publish")]));
  const { id } = await outcome(box, "run", "w.md");
  await box.run("approve", id);
  const again = await outcome(box, "rerun", id);
  expect([again.code, statuses(again)]).toEqual([3, { draft: "waiting", publish: "pending" }]);
  expect(await box.json("questions", again.id)).toMatchObject([{ name: "draft@1", output: "a" }]);
  expect(box.lines("ran")).toEqual(["draft", "publish"]);
});

test("a question for a queued run is answered from outside, and its worker goes on", async () => {
  const box = project([step("ask", "echo a", { gate: { human: true } })]);
  box.start("worker", "--queue", "q");
  const { id } = await outcome(box, "run", "w.md", "--queue", "q", "--detach");
  await until(async () => (await box.json("questions", id)).length === 1);
  expect((await box.run("approve", id)).code).toBe(0);
  await until(async () => (await box.json("status", id)).status === "completed");
});

test("`human: no` is not taken for a question", async () => {
  const box = project([step("ask", "echo a", { gate: { human: "no" } })]);
  expect((await outcome(box, "run", "w.md")).error.message).toContain("neither true nor a question");
});
