import { createCipheriv, randomBytes, scryptSync } from "node:crypto";
import { appendFileSync } from "node:fs";
import { hostname, userInfo } from "node:os";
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

/** As Gemini CLI saves a key where there is no keychain. */
function savedKey(accessToken: string) {
  const key = scryptSync("gemini-cli-oauth", `${hostname()}-${userInfo().username}-gemini-cli`, 32);
  const entry = { serverName: "default-api-key", token: { accessToken, tokenType: "ApiKey" }, updatedAt: 1 };
  const iv = randomBytes(12);
  const cipher = createCipheriv("aes-256-gcm", key, iv);
  const text = JSON.stringify({ "gemini-cli-api-key": { "default-api-key": JSON.stringify(entry) } });
  const bytes = Buffer.concat([cipher.update(text), cipher.final()]);
  return [iv, cipher.getAuthTag(), bytes].map((part) => part.toString("hex")).join(":");
}

test.each([
  [".gemini/.env", "GEMINI_API_KEY=saved\n"],
  [".env", "GEMINI_API_KEY=saved\n"],
  [".gemini/gemini-credentials.json", savedKey("saved")],
])("Gemini CLI as a judge is signed in by ~/%s, and no longer once that is gone", async (file, text) => {
  const { box, engine, server } = await start(gemini, ['{"complete":true}']);
  delete box.env.GEMINI_API_KEY;
  box.env.GEMINI_FORCE_FILE_STORAGE = "true";
  box.write({ [`../home/${file}`]: text });
  const { judge } = unitsFor(box, engine);

  expect(await judge()).toMatchObject({ value: { passed: true } });
  expect(server.requests[0].headers["x-goog-api-key"]).toBe("saved");

  // As when a token is refreshed: a file takes the place of the link.
  await box.sh(`cd "$HOME"; mv ${file} .gemini/tmp/pawl-readonly/.gemini/gemini-credentials.json`);
  expect(await judge({ name: "later" })).toMatchObject({ reason: "auth" });
});
