// What the real CLIs make of their vendors' errors.
import { expect, test } from "vitest";
import type { Reply } from "../support/model-server.ts";
import { workflow } from "../support/pawl.ts";
import { type Agent, calls, claude, codex, gemini, opencode, start } from "./agents.ts";

const failing = (status: number, error: object, headers = {}) => ({ status, raw: JSON.stringify({ error }), headers });
const QUOTA = "You exceeded your current quota, please check your plan and billing details.";
const NO_QUOTA = failing(429, { type: "insufficient_quota", code: "insufficient_quota", message: QUOTA });
const NO_CREDITS = failing(
  429,
  { type: "usage_limit_reached", plan_type: "team" },
  { "x-codex-rate-limit-reached-type": "workspace_owner_credits_depleted" },
);

test.each<[string, Agent, Reply]>([
  ["Credit balance is too low", claude, { status: 400, error: "Your credit balance is too low to access the API." }],
  ["out of credits", codex, NO_CREDITS],
  ["Check your plan and billing", codex, NO_QUOTA],
  ["check your plan and billing", opencode, NO_QUOTA],
  ["limit: 0", gemini, { status: 429, error: `${QUOTA}\n* Quota exceeded for metric: requests, limit: 0, model: m` }],
])("an empty account needs a person, and says %j", async (words, agent, reply) => {
  const outcome = await (await start(agent, [reply])).prompt();
  expect(outcome).toMatchObject({ reason: "auth", message: expect.stringMatching(`${words}.*Add credit`) });
});

test("Claude Code is left to go to its --fallback-model", async () => {
  const script = ({ body }) => (body.model.includes("haiku") ? "Fell back." : { status: 529, error: "Overloaded" });
  const { prompt } = await start(claude, script, {}, ["--model", "sonnet", "--fallback-model", "haiku"]);
  expect(await prompt()).toMatchObject({ value: "Fell back." });
});

test("an expired token of AWS is not taken for a missing log-in", async () => {
  const { prompt } = await start(claude, [
    { status: 403, error: "The security token included in the request is expired" },
  ]);
  const outcome = await prompt();
  expect(outcome).toMatchObject({ reason: "auth", message: expect.stringContaining("Renew the AWS credentials") });
  expect(outcome).not.toMatchObject({ message: expect.stringContaining("claude auth login") });
});

test.each([claude, codex, opencode, gemini].map((agent) => [agent.name, agent] as const))(
  "%s outlasts an outage that Pawl stops it in, with no attempt used and in the same conversation",
  async (_name, agent) => {
    const files = { "work.md": workflow({ steps: [{ id: "work" }] }, "## work\n\nWork.\n") };
    const script = ({ index, text }) => {
      if (index === 0) return { text: "Working.", ...calls(agent.write("a.txt")) };
      return text.includes("You were interrupted") ? "Done." : { status: 500, error: "The server had an error" };
    };
    const { box, server } = await start(agent, script, files);
    expect(await box.json("run", "work.md")).toMatchObject({ output: "Done.", usage: { units: 1 } });
    expect(server.requests.at(-1).toolResults).toHaveLength(1);
  },
);
