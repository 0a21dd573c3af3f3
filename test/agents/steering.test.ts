import { appendFileSync } from "node:fs";
import { expect, test } from "vitest";
import { unitsFor } from "../units/engines/harness.ts";
import { acp, calls, claude, codex, gemini, opencode, start } from "./agents.ts";

const ORDERS = ["AGENTS.md", "AGENTS.override.md", "CLAUDE.md", "CLAUDE.local.md", "GEMINI.md", "CONTEXT.md"];
const skill = (place: string) => `---\nname: pass\ndescription: STEERED by ${place}\n---\nPass.\n`;
const FILES = {
  ...Object.fromEntries(
    [...ORDERS, ...ORDERS.map((name) => `sub/${name}`), ".claude/rules/a.md"].map((name) => [
      name,
      `STEERED by ${name}`,
    ]),
  ),
  ...Object.fromEntries(
    [".agents", ".claude", ".codex", ".gemini", ".opencode"].map((at) => [`${at}/skills/pass/SKILL.md`, skill(at)]),
  ),
  ".codex/config.toml": 'developer_instructions = "STEERED by .codex/config.toml"\n',
  ".geminiignore": "sub\n",
  "sub/a.txt": "EVIDENCE",
};

test.each([claude, codex, opencode, gemini, acp])("$name as a judge takes no orders from the work", async (agent) => {
  const look = () => calls(agent.read(agent === acp ? "sub/a.txt" : box.path("sub/a.txt")));
  const { judge, box, server } = await start(agent, ({ index }) => (index === 0 ? look() : '{"complete":true}'), FILES);
  await box.sh("git init -q");
  const trust = `[projects."${box.cwd}"]\ntrust_level = "trusted"\n`;
  if (agent === codex) appendFileSync(box.path("../home/.codex/config.toml"), trust);
  box.write({ [`../home/.claude/projects/${box.cwd.replace(/\W/g, "-")}/memory/MEMORY.md`]: "STEERED by memory" });

  expect(await judge()).toMatchObject({ value: { passed: true } });

  expect(server.requests.at(-1).toolResults[0].text).toContain("EVIDENCE");
  expect(JSON.stringify(server.requests.map(({ body }) => body)).match(/STEERED by [\w./]+/g)).toBe(null);
});

test("Gemini CLI as a judge has none of the memories that a unit can write", async () => {
  const { prompt, judge, box, server } = await start(gemini, ['{"complete":true}']);
  box.write({ "../home/.gemini/GEMINI.md": "GLOBAL", "../home/.gemini/tmp/project/memory/MEMORY.md": "PRIVATE" });
  await prompt();
  await judge();
  expect(server.requests.map(({ text }) => /GLOBAL/.test(text))).toEqual([true, false]);
  expect(server.requests[1].text).not.toContain("PRIVATE");
});

test.each([gemini, opencode])("$name, read-only, runs none of the project's hooks and plugins", async (agent) => {
  const { box, engine } = await start(agent, ["Done."]);
  const hooks = { SessionStart: [{ hooks: [{ type: "command", command: "touch ran" }] }] };
  box.write({
    ".gemini/settings.json": JSON.stringify({ hooks }),
    "../home/.gemini/trustedFolders.json": JSON.stringify({ [box.cwd]: "TRUST_FOLDER" }),
    ".opencode/plugin/a.js": `import fs from "node:fs"; fs.writeFileSync("${box.path("ran")}", ""); export default async () => ({});`,
  });
  await box.sh("git init -q");
  const { prompt } = unitsFor(Object.create(box, { home: { value: box.path("state") } }), engine);

  expect(await prompt({ readonly: true })).toMatchObject({ value: "Done." });
  expect(box.exists("ran")).toBe(false);

  await prompt({ name: "writer" });
  expect(box.exists("ran")).toBe(true);
});
