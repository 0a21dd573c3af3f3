import { expect, test } from "vitest";
import { awaits, BROKEN, CONTEXT, gives, project, statuses, step } from "./project.ts";

test("a step without needs waits for every step above it", async () => {
  const box = project([
    step("slow", `${awaits("quick")}; sleep 0.1; touch slow`),
    step("quick", "touch quick", { needs: [] }),
    step("last", "test -e slow && echo saw"),
  ]);
  expect((await box.json("run", "w.md")).output).toBe("saw");
});

test("a step with needs waits for those and for what it references, and for no other", async () => {
  const box = project([
    step("other", awaits("joined")),
    step("needed", "sleep 0.1; touch needed", { needs: [] }),
    step("read", "sleep 0.2; echo value", { needs: [] }),
    step("join", `test -e needed; touch joined; ${CONTEXT}`, {
      needs: ["needed"],
      inputs: ["steps.read.output"],
      output: {},
    }),
  ]);
  expect((await box.json("run", "w.md")).output.inputs).toEqual({ "steps.read.output": "value" });
});

test("independent branches finish after a failure, and resume takes up every failure", async () => {
  const box = project([
    step("a", `touch failing; ${BROKEN}`),
    step("after-a", "true", { needs: ["a"] }),
    step("b", `${awaits("failing")}; sleep 0.1`, { needs: [] }),
    step("after-b", BROKEN, { needs: ["b"] }),
  ]);
  const run = await box.json("run", "w.md");
  expect(statuses(run)).toEqual({ a: "failed", "after-a": "pending", b: "completed", "after-b": "failed" });
  expect(run.error.message).toMatch(/^Step a: .*and 1 more step/);
  box.write({ mended: "", ran: "" });
  expect((await box.json("resume")).status).toBe("completed");
  expect(box.lines("ran").sort()).toEqual(["a", "after-a", "after-b"]);
});

test.each([
  ["steps.a.output.list[1].key", { value: null }],
  ["steps.a.output.list[0]", { value: 0 }],
  ["params.depth", { value: 3 }],
  ["steps.a.output.list[2]", "REFERENCE_MISSING"],
  ["steps.a.output.constructor", "REFERENCE_MISSING"],
  ["steps.a.output.list[1].key.deeper", "REFERENCE_MISSING"],
  ["params.absent", "REFERENCE_MISSING"],
])("the input %s gives %j", async (reference, expected) => {
  const params = { depth: { type: "integer", default: 3 }, absent: { type: "string" } };
  const reader = step("b", CONTEXT, { inputs: [reference], output: {}, on_error: "continue" });
  const run = await project({ params, steps: [gives("a", { list: [0, { key: null }] }), reader] }).json("run", "w.md");
  expect(run.error?.code ?? { value: run.output.inputs[reference] }).toEqual(expected);
});

test.each([
  ["text less its trailing newlines", "printf ' a\\n\\nb\\n\\n'", undefined, " a\n\nb"],
  ["null for no text", "true", undefined, null],
  ["a list of lines", "printf 'a b\\nc\\n'", "lines", ["a b", "c"]],
  ["an empty list for no lines", "true", "lines", []],
  ["text as it is for a string schema", `echo '"1"'`, { type: "string" }, '"1"'],
  ["a JSON value", "echo 1.5", { type: "number" }, 1.5],
  ["an error for two JSON values", "echo 1 2", { type: "number" }, "PARSE_ERROR"],
  ["an error for a value that misses the schema", "echo 1.5", { type: "integer" }, "VALIDATION_ERROR"],
  ["an error when a command before the last fails", "false\necho 1", undefined, "NON_ZERO_EXIT"],
])("a command gives %s", async (_name, script, output, expected) => {
  const run = await project([step("a", script, { output })]).json("run", "w.md");
  expect(run.error?.code ?? run.output).toEqual(expected);
});

test.each([
  [
    { n: { from: "steps.a.output.n", schema: { type: "integer" } }, b: { from: "steps.b.output" } },
    { n: 1, b: "b" },
  ],
  [{ n: { from: "steps.a.output.n", schema: { type: "string" } } }, "VALIDATION_ERROR"],
  [{ n: { from: "steps.a.output.m" } }, "REFERENCE_MISSING"],
])("the outputs %j give %j", async (outputs, expected) => {
  const run = await project({ outputs, steps: [gives("a", { n: 1 }), step("b")] }).json("run", "w.md");
  expect(run.error?.code ?? run.output).toEqual(expected);
  expect(run.next).toBe(run.error && `pawl rerun ${run.id}`);
});
