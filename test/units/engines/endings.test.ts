// Each CLI's events as the pinned version prints them, replayed by a script that always exits 0.
import { describe, expect, test } from "vitest";
import { sandbox, workflow } from "../../support/pawl.ts";
import { unitsFor } from "./harness.ts";

const result = (own: object) => ({ type: "result", subtype: "success", session_id: "s", ...own });
const step = (reason: string) => ({ type: "step_finish", part: { id: "p", reason, tokens: { input: 9 } } });

const CLIS = {
  claude: {
    opening: [{ type: "system", subtype: "init", session_id: "s" }],
    say: (text: string) => [{ type: "assistant", message: { id: "m", content: [{ type: "text", text }] } }],
    end: (text: string) => [result({ result: text })],
    limit: [result({ is_error: true, api_error_status: 429 })],
    denial: [result({ result: "", permission_denials: [{ tool_name: "Bash", tool_input: { command: "./deploy" } }] })],
  },
  codex: {
    opening: [{ type: "thread.started", thread_id: "s" }],
    say: (text: string) => [{ type: "item.completed", item: { type: "agent_message", text } }],
    end: () => [{ type: "turn.completed", usage: {} }],
    limit: [{ type: "turn.failed", error: { message: "exceeded retry limit, last status: 429 Too Many Requests" } }],
    denial: [{ type: "item.completed", item: { type: "command_execution", command: "./deploy", status: "declined" } }],
  },
  opencode: {
    opening: [],
    say: (text: string) => [
      { type: "step_start", sessionID: "s" },
      { type: "text", part: { text } },
    ],
    end: () => [step("stop")],
    limit: [{ type: "error", error: { name: "APIError", data: { message: "No", statusCode: 429 } } }],
    denial: [
      { type: "tool_use", part: { tool: "bash", state: { error: "The user rejected permission to use this tool" } } },
      step("tool-calls"),
    ],
  },
  gemini: {
    opening: [{ type: "init", session_id: "s" }],
    say: (text: string) => [...text].map((content) => ({ type: "message", role: "assistant", content, delta: true })),
    end: () => [{ type: "result", status: "success", stats: {} }],
    limit: [{ type: "result", status: "error", error: { message: "[API Error: Quota exceeded]" } }],
    denial: [
      { type: "tool_result", tool_id: "run_shell_command__1", status: "error", error: { type: "policy_violation" } },
    ],
  },
};

describe.each(Object.keys(CLIS) as (keyof typeof CLIS)[])("%s", (platform) => {
  const { opening, say, end, limit, denial } = CLIS[platform];

  function printing(...events: object[]) {
    const box = sandbox({
      stdout: [...opening, ...events].map((event) => JSON.stringify(event)).join("\n"),
      [`../bin/${platform}`]: "#!/bin/sh\ncat stdout\n",
    });
    return unitsFor(box, { kind: "agent", platform, bin: platform, args: [] });
  }

  test("an API error is a classified failure", async () => {
    expect(await printing(...say("Working."), ...limit).prompt()).toMatchObject({ reason: "llm_rate_limit" });
  });

  test("what it said before it was interrupted is no answer", async () => {
    expect(await printing(...say("Done.")).prompt()).toMatchObject({ reason: "parse_error" });
  });

  test("an end with no call to the model is a failure", async () => {
    const reason = platform === "gemini" ? "context_overflow" : "parse_error";
    expect(await printing(...end("")).prompt()).toMatchObject({ reason });
  });

  test("a denied tool is reported, and fails only a unit that gave no answer", async () => {
    const answered = printing(...denial, ...say("Not deployed."), ...end("Not deployed."));
    expect(await answered.prompt()).toMatchObject({ value: "Not deployed." });
    expect(answered.emitted("notice")).toEqual([expect.stringContaining("was denied")]);
    expect(await printing(...denial).prompt()).toMatchObject({ reason: "tool_denied" });
  });

  test("a good reply that talks about limits and keys completes the run", async () => {
    const reply = "HTTP 429: You've hit your usage limit, try again in 5s. Or 401, for an invalid API key.";
    const { box } = printing(...say(reply), ...end(reply));
    box.write({ "work.md": workflow({ steps: [{ id: "work" }] }, "## work\n\nExplain the errors.\n") });
    expect(await box.json("run", "work.md")).toMatchObject({ status: "completed", output: reply });
  });
});
