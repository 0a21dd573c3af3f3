import { expect, test } from "vitest";
import { hasTerminal, onTerminal, outcome } from "../people/support.ts";
import { inGit, project, source, step } from "./project.ts";

const DATABASE = { id: "database", ask: "Which database?", output: { enum: ["sqlite", "postgres"] } };
const use = (id: string, prefix = "got") =>
  step("use", `echo "${prefix} $ANSWER"`, { env: { ANSWER: { from: `steps.${id}.output` } } });

test("a question waits with no process, and its answer is the step's output", async () => {
  const box = project([
    step("draft", "echo 'What name?'"),
    { id: "name", ask: { from: "steps.draft.output" } },
    use("name"),
  ]);
  const waiting = await outcome(box, "run", "w.md");
  expect(waiting).toMatchObject({ code: 3, status: "waiting", next: `pawl answer ${waiting.id} name@1 '<answer>'` });
  expect(await box.json("questions")).toMatchObject([{ name: "name@1", question: "What name?", answer: waiting.next }]);

  for (const wrong of [
    ["approve", waiting.id],
    ["answer", waiting.id, " "],
    ["answer", waiting.id, "name@1"],
  ])
    expect(await outcome(box, ...wrong)).toMatchObject({ code: 2, error: { code: "USAGE" } });
  const forged = await outcome(box, "signal", waiting.id, "answer name/reply", '{"value": 1}');
  expect(forged.error.code).toBe("SIGNAL_RESERVED");

  expect(await outcome(box, "answer", waiting.id, "42")).toMatchObject({ code: 0, output: "got 42" });
  expect(await box.json("output", waiting.id, "name")).toBe("42");
  expect((await outcome(box, "answer", waiting.id, "name@1", "43")).error.code).toBe("QUESTION_CLOSED");
});

test("a schema reads the answer, and one that does not fit is refused and leaves the question open", async () => {
  const sure = { id: "sure", needs: [], ask: "Sure?", output: { type: "boolean" } };
  const box = project([DATABASE, sure, { id: "count", needs: [], ask: "How many?", output: { type: "integer" } }]);
  const { id } = await box.json("run", "w.md");
  expect((await outcome(box, "answer", id, "sqlite")).error.code).toBe("QUESTION_AMBIGUOUS");
  const refused = await outcome(box, "answer", id, "database", "mysql");
  expect(refused).toMatchObject({ code: 2, error: { hint: expect.stringContaining("sqlite, postgres") } });
  await box.run("answer", id, "database", "Postgres");
  await box.run("answer", id, "sure", "yes");
  const done = (await box.sh(`echo 7 | pawl answer ${id} - --json`)).json;
  expect(done.steps.map(({ output }: any) => output)).toEqual(["postgres", true, 7]);
});

test("a rerun keeps an answer until the question is edited or named by --from", async () => {
  const box = inGit(project([DATABASE, use("database")]));
  await box.run("answer", (await box.json("run", "w.md")).id, "sqlite");
  box.write({ "w.md": source([DATABASE, use("database", "now")]) });
  expect(await outcome(box, "rerun")).toMatchObject({ code: 0, output: "now sqlite" });
  expect(await outcome(box, "rerun", "--from", "database")).toMatchObject({ code: 3, status: "waiting" });
  box.write({ "w.md": source([{ ...DATABASE, ask: "Which one, really?" }, use("database", "now")]) });
  const again = await box.json("rerun");
  expect(await outcome(box, "answer", again.id, "postgres")).toMatchObject({ code: 0, output: "now postgres" });
});

test("a dry run takes the first choice, or a mock, which must fit", async () => {
  const box = project([DATABASE]);
  expect((await box.json("run", "w.md", "--dry-run")).output).toBe("sqlite");
  box.write({ "good.yaml": "database: postgres", "bad.yaml": "database: mysql" });
  expect((await box.json("run", "w.md", "--dry-run", "--mock", "good.yaml")).output).toBe("postgres");
  expect((await box.json("run", "w.md", "--dry-run", "--mock", "bad.yaml")).error.code).toBe("VALIDATION_ERROR");
});

test.runIf(hasTerminal)("a terminal asks in place, until the answer fits", async () => {
  const box = project([
    step("why", "echo 'It is for tests'"),
    { ...DATABASE, inputs: ["steps.why.output"] },
    use("database"),
  ]);
  const terminal = onTerminal(box, "pawl run w.md");
  expect(await terminal.shows("Your answer")).toMatch(/It is for tests.*sqlite.*postgres/s);
  terminal.type("mysql\n");
  await terminal.shows("Choose from");
  await terminal.shows("Your answer");
  terminal.type("postgres\n");
  await terminal.shows("got postgres");
  expect(await terminal.code).toBe(0);
});
