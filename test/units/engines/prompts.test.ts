// Each prompt in full, in the folder beside this file. After changing one, read it, and update it with `vitest -u`.
import { expect, test } from "vitest";
import { correctionMessage, judgeMessage, unitMessage } from "../../../src/engines/prompts/messages.ts";
import { request } from "./harness.ts";

const context = {
  params: { base: "main" },
  inputs: { "steps.review.output": ["Line 3 divides by zero."] },
  feedback: null,
};
const work = { ...request, instructions: "Fix the defects in the attached reviews.", context };
const agent = {
  ...work,
  engine: { kind: "agent" as const, platform: "claude" as const, bin: "claude", args: [] as string[] },
  artifacts: "/state/runs/4f2a/artifacts",
  checks: { command: "npm test", rubric: "No test was deleted or weakened." },
};
const output = { type: "object", properties: { fixed: { type: "integer" } } };
const rejected = { ...context, feedback: "The command exited with code 1.\n1 failing" };
const followUp = (own: object) => ({ shared: "", own: unitMessage({ ...agent, ...own }).followUp });

test.each(
  Object.entries({
    model: unitMessage({ ...work, output, item: { value: "src/a.ts", index: 0 } }),
    sandboxed: unitMessage({ ...agent, sandbox: { network: ["localhost:5432"] } }),
    listed: unitMessage({ ...agent, allow: ["git diff"], tools: ["web"] }),
    reviewer: unitMessage({ ...agent, checks: {}, sandbox: {}, readonly: true, guidance: "Prefer small functions." }),
    round: unitMessage({
      ...agent,
      sandbox: { network: "none" },
      checks: { until: "./all-done" },
      round: { number: 2, max: 5, last: "Fixed the parser.", printed: "3 tasks are left" },
    }),
    rejected: followUp({ context: rejected, rejectedBy: "command", output }),
    answered: followUp({ exchanges: [{ question: "Which database?", answer: "PostgreSQL" }] }),
    allowed: followUp({ exchanges: [{ denied: ["Bash npm run migrate"], allowed: ["npm run migrate"] }] }),
    correction: correctionMessage("The output does not fit its schema: /fixed must be an integer", output),
    judge: judgeMessage(
      {
        ...work,
        ...agent.checks,
        passed: "npm test",
        context: { ...rejected, output: "Fixed.", denied: ["Bash npm run lint"] },
      },
      "-a / 0\n+a / b",
    ),
  }),
)("the prompt: %s", async (name, { shared, own }) => {
  await expect(shared + own).toMatchFileSnapshot(`prompts/${name}.txt`);
});
