import { expect, test } from "vitest";
import { skill } from "../share/support.ts";
import { sandbox, workflow } from "../support/pawl.ts";
import { serve } from "../units/engines/harness.ts";
import { calls, claude } from "./agents.ts";

const tool = (name: string, input: object) => calls({ name: `mcp__pawl__${name}`, input });

test("Claude Code finds a skill through MCP, and starts the run that it names", async () => {
  const server = await serve(({ toolResults }) => {
    const last = toolResults.at(-1)?.text ?? "";
    if (toolResults.length === 0) return tool("search", { query: "cut a release" });
    if (toolResults.length === 1) return tool("show", { ref: /skills\/\w+/.exec(last)[0] });
    if (toolResults.length === 2)
      return tool("start", { workflow: /workflows\/\w+/.exec(last)[0], params: { tag: "v2" }, wait: 50 });
    return "Released.";
  });
  const box = sandbox({
    ".mcp.json": JSON.stringify({ mcpServers: { pawl: { command: "pawl", args: ["mcp"] } } }),
    ".pawl/skills/release/SKILL.md": skill("release", "Start workflows/ship with the tag."),
    ".pawl/workflows/ship.md": workflow({
      params: { tag: { type: "string" } },
      steps: [{ id: "a", run: 'echo "shipped $PAWL_PARAM_tag"' }],
    }),
  });
  claude.setUp(box, server.url);

  const { stdout, stderr } = await box.sh("claude -p 'Cut a release' --mcp-config .mcp.json --allowedTools mcp__pawl");

  expect(stdout, stderr).toContain("Released.");
  expect(server.requests.at(-1).toolResults.at(-1).text).toContain("shipped v2");
  expect(await box.json("status")).toMatchObject({ workflow: "ship", status: "completed", output: "shipped v2" });
});

test("Claude Code drafts a proposal for pawl improve, and cannot edit the skill itself", async () => {
  const file = ".pawl/skills/review/SKILL.md";
  const draft = { summary: "Says to test", text: skill("review", "Run the tests.") };
  const server = await serve([calls(claude.write(file), claude.run(`rm ${file}`)), JSON.stringify(draft)]);
  const box = sandbox({ [file]: skill("review") });
  claude.setUp(box, server.url);
  await box.run("feedback", "skills/review", "--negative", "-m", "It skips the tests");

  const { status, output } = await box.json("improve");

  expect([status, box.read(file)]).toEqual(["completed", skill("review")]);
  expect((await box.run("proposal", "diff", output[0])).stdout).toContain("+Run the tests.");
});
