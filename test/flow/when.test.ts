import { expect, test } from "vitest";
import { gives, inGit, project, source, statuses, step } from "./project.ts";

test("a step is skipped unless its condition holds, and later steps still run", async () => {
  const facts = {
    no: false,
    none: null,
    zero: 0,
    blank: "",
    empty: [],
    yes: true,
    object: {},
    list: [0],
    kind: "bug",
    n: 3,
  };
  const of = (key: string) => `steps.facts.output.${key}`;
  const conditions = {
    ...Object.fromEntries(Object.keys(facts).map((key) => [key, of(key)])),
    absent: "params.notes",
    equal: { input: of("kind"), equals: "bug" },
    unequal: { input: of("kind"), equals: "feature" },
    asText: { input: of("n"), equals: "3" },
    isNot: { input: of("kind"), not: "bug" },
    notNull: { input: of("kind"), not: null },
    among: { input: of("kind"), in: ["crash", "bug"] },
    ofSkipped: { input: "steps.no.output", equals: null },
  };
  const guarded = Object.entries(conditions).map(([id, when]) => step(id, "true", { when }));
  const box = project({
    params: { notes: { type: "string" } },
    steps: [gives("facts", facts), ...guarded, step("last")],
  });
  expect((await box.json("run", "w.md")).output).toBe("last");
  expect(box.lines("ran").join(" ")).toBe("facts yes object list kind n equal asText notNull among ofSkipped last");
});

test("a step waits for what its condition reads, and one that needs only skipped steps is skipped", async () => {
  const maybe = step("maybe", "true", { needs: [], when: "steps.flag.output" });
  const box = project([gives("flag", false), maybe, step("after", "true", { needs: ["maybe"] }), step("last")]);
  expect(statuses(await box.json("run", "w.md"))).toMatchObject({
    maybe: "skipped",
    after: "skipped",
    last: "completed",
  });
  box.write({ "w.md": source([gives("flag", true), maybe]) });
  expect(statuses(await box.json("run", "w.md")).maybe).toBe("completed");
});

test("a rerun follows an edited condition, and an edited description costs nothing", async () => {
  const plan = (equals: string, description: string) => [
    step("kind", "echo bug", { description }),
    step("fix", "echo fixed > fixed", { when: { input: "steps.kind.output", equals } }),
    step("look", "test -e fixed && echo there || echo absent"),
  ];
  const box = inGit(project(plan("bug", "One")));
  expect((await box.json("run", "w.md")).output).toBe("there");
  box.write({ "w.md": source(plan("feature", "Two")) });
  expect((await box.json("rerun", "--yes")).output).toBe("absent");
  expect(box.lines("ran")).toEqual(["kind", "fix", "look", "look"]);
});

test("a declared field that a result leaves out counts as null, and an undeclared one fails the step", async () => {
  const facts = gives("facts", {}, { output: { properties: { risky: { type: "boolean" } } } });
  const guarded = (id: string) => step(id, "true", { when: `steps.facts.output.${id}` });
  const run = await project([facts, guarded("risky"), guarded("other")]).json("run", "w.md");
  expect(statuses(run)).toEqual({ facts: "completed", risky: "skipped", other: "failed" });
});

test("`plan` shows conditions, groups, graphs and cleanups", async () => {
  const map = { over: [{ id: "a" }], id: "id", needs: "needs" };
  const box = project([
    { id: "up", run: "start", cleanup: "stop" },
    { id: "name", run: "name" },
    { id: "all", map, when: { input: "steps.name.output", in: ["a", "b"] }, steps: [{ id: "why", ask: "Why?" }] },
  ]);
  const { stdout } = await box.run("plan", "w.md");
  expect(stdout).toMatch(/cleanup stop.*group.*waits for the ids.*when steps.name.output is a or b/s);
  expect((await box.run("plan", "w.md", "--mermaid")).stdout).toMatch(
    /up \(cleanup\).*all \(when, graph\).*why \(ask\)/s,
  );
});
