// Endings that the real CLI cannot be made to give at will. The tests in test/agents run the real one.
import { expect, test } from "vitest";
import { renderAgentLine } from "../../../src/engines/log.ts";
import { sandbox } from "../../support/pawl.ts";
import { unitsFor } from "./harness.ts";

const line = (event: object) => JSON.stringify({ ...event, session_id: "s" });
const said = (...content: object[]) =>
  line({ type: "assistant", message: { id: "m", content, usage: { input_tokens: 9 } } });
const result = (own = {}) => line({ type: "result", subtype: "success", is_error: false, result: "Done.", ...own });

function agent(stdout: string, ending = "exit 0") {
  const box = sandbox({ stdout, agent: `#!/bin/sh\ncat stdout\necho complaint >&2\n${ending}\n` });
  return unitsFor(box, { kind: "agent", platform: "claude", bin: box.path("agent"), args: [] });
}

test.each([
  ["no closing event", said({ type: "text", text: "Done." }), "exit 0", "parse_error"],
  ["a closing event cut short", result().slice(0, -5), "exit 0", "parse_error"],
  ["work after the closing event", `${result()}\n${said()}`, "exit 0", "parse_error"],
  ["a good closing event and a bad exit", result(), "exit 3", "non_zero_exit"],
  ["a good closing event and a signal", result(), "kill -9 $$", "non_zero_exit"],
  ["an API error and exit 0", result({ is_error: true, api_error_status: 429 }), "exit 0", "llm_rate_limit"],
  ["no call to the model", result({ num_turns: 0 }), "exit 0", "non_zero_exit"],
])("%s is a failure", async (_name, stdout, ending, reason) => {
  const outcome = await agent(stdout, ending).prompt();
  expect(outcome).toMatchObject({ ok: false, reason, tail: expect.stringContaining("complaint") });
});

test("unknown events and stray lines are passed over, and a long line arrives whole", async () => {
  const answer = "é".repeat(300_000);
  const noise = ["a warning", "null", line({ type: "new" }), line({ type: "assistant", message: { content: 7 } })];
  const { prompt } = agent([...noise, result({ result: answer })].join("\n"));
  expect(await prompt()).toMatchObject({ ok: true, value: answer });
});

test("a CLI that is not installed is named", async () => {
  const { prompt } = unitsFor(sandbox(), { kind: "agent", platform: "claude", bin: "claude", args: [] });
  expect(await prompt()).toMatchObject({ reason: "spawn_failed", message: expect.stringContaining("claude") });
});

test.each(["x),Bash,Bash(y", "*", "npm run test:*", " ", "ls\nrm"])("%j in allow starts nothing", async (entry) => {
  const { prompt, box } = agent(result(), "touch started");
  expect(await prompt({ allow: ["npm test", entry] })).toMatchObject({
    reason: "spawn_failed",
    message: expect.stringContaining(JSON.stringify(entry.trim())),
  });
  expect(box.exists("started")).toBe(false);
});

test.each([
  [
    said({ type: "text", text: "Testing." }, { type: "tool_use", name: "Bash", input: { command: "npm test" } }),
    "Testing.\n> Bash npm test",
  ],
  [
    line({ type: "user", message: { content: [{ type: "tool_result", is_error: true, content: "No." }] } }),
    "Error: No.",
  ],
  [line({ type: "user", message: { content: [{ type: "tool_result", content: "A whole file" }] } }), undefined],
  [
    line({ type: "system", subtype: "api_retry", error: "overloaded", error_status: 529 }),
    "Calling the model again (overloaded, HTTP 529)",
  ],
  [line({ type: "system", subtype: "init" }), undefined],
  [result(), undefined],
  [result({ is_error: true, result: "Not logged in" }), "Error: Not logged in"],
  ["plain text", "plain text"],
  ['{"type":"mine"}', '{"type":"mine"}'],
])("the log of %s", (text, rendered) => {
  expect(renderAgentLine(text)).toBe(rendered);
});

test("OpenCode is started again when another copy held its database, and not for ever", async () => {
  const box = sandbox({ agent: "#!/bin/sh\necho start >> starts\necho database is locked >&2\nexit 1\n" });
  const { prompt } = unitsFor(box, { kind: "agent", platform: "opencode", bin: box.path("agent"), args: [] });
  expect(await prompt()).toMatchObject({ reason: "non_zero_exit", tail: "database is locked" });
  expect(box.lines("starts")).toHaveLength(6);
});
