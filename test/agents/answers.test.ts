// Ways in which a real CLI's answer could be lost, replaced or cut short, and what it must be able to reach.
import { expect, test, vi } from "vitest";
import { install, sh } from "../sandbox/support.ts";
import { workflow } from "../support/pawl.ts";
import { serve } from "../units/engines/harness.ts";
import { calls, claude, codex, gemini, opencode, start } from "./agents.ts";

vi.setConfig({ testTimeout: 300_000 });

const work = (keys: object = {}, rubric = "") =>
  workflow({ steps: [{ id: "work", ...keys }] }, `## work\n\nDo it.\n${rubric}`);

test("a command that Claude Code wants in the background neither hangs the unit nor replaces its answer", async () => {
  const background = { name: "Bash", input: { command: "sleep 1", run_in_background: true } };
  const { prompt, server } = await start(claude, [calls(background), "The answer.", "The command has ended."]);
  expect(await prompt({ allow: ["sleep"] })).toMatchObject({ value: "The answer." });
  expect(server.requests).toHaveLength(2);
});

test.each([
  ["MAX_TOKENS", "context_overflow"],
  ["RECITATION", "llm_content_filter"],
])("half an answer that Gemini's model ends with %s is a failure", async (stop, reason) => {
  const { prompt } = await start(gemini, [{ text: "The first half", stop }]);
  expect(await prompt()).toMatchObject({ reason, message: expect.stringContaining(stop) });
});

test("OpenCode's summary is not its answer, whether it compacts after that or before", async () => {
  const usage = { input: 999_000 };
  const after = await start(opencode, [{ text: "The answer.", usage }, "A summary.", "All is done."]);
  expect(await after.prompt()).toMatchObject({ value: "The answer.", tokens: 999_020 });

  const before = await start(opencode, [{ ...calls(opencode.write("a.txt")), usage }, "A summary.", "The answer."]);
  expect(await before.prompt()).toMatchObject({ value: "The answer." });
  expect(before.emitted("activity")).not.toContain("A summary.");
});

test.each(["listed", "sandbox"])(
  "under %s, Claude Code's judge uses the project's gateway, as the work does",
  async (permissions) => {
    const gateway = await serve(({ tools }) =>
      tools.includes("StructuredOutput") ? calls({ name: "StructuredOutput", input: { complete: true } }) : "Done.",
    );
    const settings = (url: string, key: string) =>
      JSON.stringify({ env: { ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: key } });
    const { box, server: personal } = await start(claude, ["Personal."], {
      ".claude/settings.local.json": settings(gateway.url, "made-up-for-the-gateway"),
      "work.md": work({ permissions }, "### gate\n\nIt is done.\n"),
    });
    install(box, "bwrap");
    box.write({ "../home/.claude/settings.json": settings(personal.url, "made-up-personal") });

    expect(await box.json("run", "work.md")).toMatchObject({ status: "completed", output: "Done." });
    expect(gateway.requests.map(({ headers }) => headers["x-api-key"])).toEqual(
      Array(2).fill("made-up-for-the-gateway"),
    );
    expect(personal.requests).toEqual([]);
  },
);

const SETTINGS = [claude, codex, opencode, gemini].flatMap((agent) =>
  ["listed", "sandbox"].map((permissions) => ({ agent, permissions })),
);

test.each(SETTINGS)(
  "under $permissions, $agent.name reads and runs a skill's files, and writes an artifact",
  async ({ agent, permissions }) => {
    const { box, server } = await start(
      agent,
      ({ turn, text }) => {
        const artifacts = /go in (\S+), which/.exec(text)?.[1];
        return turn > 0
          ? "Done."
          : calls(agent.read(`${skill}/notes.md`), agent.run(`${skill}/go.sh`), agent.write(`${artifacts}/plan.md`));
      },
      {
        "../pawl/skills/rotate/SKILL.md": "---\nname: rotate\ndescription: Rotate keys\n---\nRun go.sh.\n",
        "../pawl/skills/rotate/notes.md": "THE NOTES",
        "../pawl/skills/rotate/go.sh": "#!/bin/sh\ntouch ran\n",
        "work.md": work({ permissions, skills: ["skills/rotate"] }),
      },
    );
    const skill: string = box.path("../pawl/skills/rotate");
    if (permissions === "sandbox") install(box, "bwrap");
    await sh(box, "git init -q");

    const run = await box.json("run", "work.md");

    expect([run.status, run.steps[0].denied, box.exists("ran")]).toEqual(["completed", undefined, true]);
    expect(server.requests[1].toolResults.map(({ text }) => text).join()).toContain("THE NOTES");
    expect(await sh(box, 'cat "$(pawl artifacts)/plan.md"')).toBe("written");
  },
);

test("inside Codex's own sandbox, Pawl says how to let it keep its state", async () => {
  const { prompt, box, server } = await start(codex, [calls(codex.run("pawl run work.md --engine driver")), "Done."], {
    "work.md": work(),
  });
  await box.run("run", "work.md", "--engine", "driver");
  await prompt();
  expect(server.requests[1].toolResults[0].text).toMatch(/--add-dir.*PAWL_HOME/);
});
