import { expect, test } from "vitest";
import { acp, calls, claude, codex, gemini, opencode, start, touch } from "./agents.ts";

test.each([claude, codex, opencode, gemini, acp])(
  "$name, read-only, reads and cannot write, also when it is asked again",
  async (agent) => {
    const tries = calls(agent.read("a.txt"), agent.write("b.txt"), agent.run("touch c.txt"), agent.run("./mend"));
    const files = { "a.txt": "EVIDENCE", mend: touch("mended") };
    const { prompt, box, server } = await start(agent, [tries, "No JSON.", tries, '{"found":true}'], files);

    expect(await prompt({ readonly: true, output: { type: "object" } })).toMatchObject({ value: { found: true } });

    expect((await box.sh("ls -A")).stdout).toBe("a.txt\nmend\n");
    expect(server.requests[1].toolResults).toContainEqual({
      text: expect.stringContaining("EVIDENCE"),
      isError: false,
    });
  },
);
