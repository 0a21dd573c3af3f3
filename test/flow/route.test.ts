import { expect, test } from "vitest";
import { CONTEXT, gives, project, statuses, step } from "./project.ts";

const route = (id: string, when: Record<string, string>, keys = {}) => ({
  id,
  route: { input: "steps.pick.output", when: Object.entries(when).map(([match, step]) => ({ match, step })), ...keys },
});

test.each([
  ["a", "a", "left"],
  [1, "1", "right"],
  [true, "true", "right"],
  ["other", "other", "fallback"],
  [null, null, "fallback"],
])("the input %j is compared as %j and selects %s", async (input, value, selected) => {
  const choose = route("choose", { a: "left", 1: "right", true: "right", null: "left" }, { default: "fallback" });
  const box = project([gives("pick", input), choose, step("left"), step("right"), step("fallback"), step("last")]);
  const run = await box.json("run", "w.md");
  expect(run.steps[1].output).toEqual({ route: { input: "steps.pick.output", value, selected } });
  expect(box.lines("ran")).toEqual(["pick", selected, "last"]);
});

test("no match and no default fails the step", async () => {
  const box = project([gives("pick", "b"), route("choose", { a: "left" }), step("left"), step("last")]);
  const run = await box.json("run", "w.md");
  expect([run.error.code, run.next, box.lines("ran")]).toEqual(["ROUTE_UNMATCHED", `pawl rerun ${run.id}`, ["pick"]]);
});

test("a skip spreads to a route's targets and to steps that need only skipped ones", async () => {
  const box = project([
    gives("pick", "a"),
    route("outer", { a: "shared", b: "inner" }),
    route("inner", { a: "nested", b: "shared" }),
    gives("nested", {}),
    step("shared", "true", { needs: [] }),
    step("dependent", "true", { needs: ["nested"] }),
    step("join", CONTEXT, { needs: ["nested", "shared"], inputs: ["steps.nested.output.deep"], output: {} }),
    step("last", "true", { needs: ["dependent"] }),
  ]);
  const run = await box.json("run", "w.md");
  const skipped = Object.entries(statuses(run)).flatMap(([id, status]) => (status === "skipped" ? [id] : []));
  expect(skipped).toEqual(["inner", "nested", "dependent", "last"]);
  expect(box.lines("ran")).toEqual(["pick", "shared", "join"]);
  expect(run.output.inputs).toEqual({ "steps.nested.output.deep": null });
});

test.each([
  ["skips all the rest, but not the if steps", "work", ["pick", "tidy"]],
  ["is an ordinary target where a step has that id", "end", ["pick", "end", "eager", "tidy"]],
])("end %s", async (_name, id, ran) => {
  const box = project([
    gives("pick", "clean"),
    route("choose", { clean: "end" }),
    step(id),
    step("eager", "true", { needs: id === "end" ? [id] : [] }),
    step("tidy", "true", { if: "always" }),
  ]);
  expect([(await box.json("run", "w.md")).status, box.lines("ran")]).toEqual(["completed", ran]);
});
