import { expect, test } from "vitest";
import { freeze, refusal } from "./project.ts";

const OPEN = { type: "object", properties: { done: { type: "boolean" } } };
const CLOSED = { ...OPEN, additionalProperties: false };
const loop = (until: string, output?: object) =>
  freeze({ steps: [{ id: "work", run: "ls", unit: { output }, repeat: { until, max: 9 } }] });
const jq = (path: string) => `jq -e '${path}' "$PAWL_CONTEXT"`;

test.for(["steps.work.output.done", "output.done", "result.done == true", `\${{ done }}`, "! params.more"])(
  "until: %s is refused as no command",
  async (until) => {
    expect((await refusal(loop(until, OPEN))).message).toContain("a condition and not a command");
  },
);

test("a field that the result cannot have is refused, in a loop and at a gate", async () => {
  expect((await refusal(loop(jq(".output.don"), CLOSED))).message).toMatch(/no property "don"\s+Did you mean "done"/);
  expect((await refusal(loop(jq(".output.done")))).message).toContain('a value that is text has no "done"');
  const gated = { id: "work", run: "ls", output: CLOSED, gate: { run: jq(".output.don") } };
  expect((await refusal(freeze({ steps: [gated] }))).message).toContain("gate.run reads .output.don");
});

test.for([jq(".output.don"), "done"])("until: %s could be right, and gets a warning", async (until) => {
  expect((await loop(until, OPEN)).warnings).toHaveLength(1);
});

test.for([
  jq(".output.done"),
  jq('.inputs["steps.a.output"].other'),
  `node -e 'process.exit(require(process.env.PAWL_CONTEXT).output.hasOwnProperty("done") ? 0 : 1)'`,
  'grep -q done build.output.log "$PAWL_CONTEXT"',
  "jq -e .output.other status.json",
  "output.check.sh",
  "[ a == b ]",
])("until: %s is left alone", async (until) => {
  expect((await loop(until, CLOSED)).warnings).toEqual([]);
});

test("a bare `when` on an answer in words is refused, since even no would hold", async () => {
  const guarded = (output?: object) =>
    freeze({
      steps: [
        { id: "sure", ask: "Deploy?", output },
        { id: "deploy", when: "steps.sure.output", run: "ls" },
      ],
    });
  expect((await refusal(guarded())).message).toContain('would hold for any answer to "sure"');
  expect((await guarded({ type: "boolean" })).warnings).toEqual([]);
});
