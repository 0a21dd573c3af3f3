import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { sandbox } from "../support/pawl.ts";

function blocks(page: string) {
  const text = readFileSync(`docs/${page}.md`, "utf8");
  return Array.from(text.matchAll(/^```\w+\n(.*?)^```$/gms), ([, block]) => block as string);
}

/** The blocks whose first line is a comment with a path. */
function filesIn(page: string) {
  const named = blocks(page).map((block) => /^(?:<!--|#|\/\/) (\S+)(?: -->)?\n(.*)$/s.exec(block));
  return Object.fromEntries(named.flatMap((match) => (match ? [match.slice(1)] : [])));
}

test.each(["api", "composition", "secrets"])("the examples in docs/%s.md print what the page shows", async (page) => {
  const sessions = blocks(page).filter((block) => block.startsWith("$ "));
  expect(sessions).not.toEqual([]);
  for (const session of sessions) {
    const [, command, output] = /^\$ (.*?)\n(.*)$/s.exec(session) ?? [];
    const { code, stdout, stderr } = await sandbox(filesIn(page)).sh(command as string);
    expect([code, stdout], stderr).toEqual([0, output]);
  }
});

test("the opening examples of docs/format.md and docs/configuration.md pass `pawl check`", async () => {
  const box = sandbox({ ...filesIn("configuration"), "main.md": blocks("format")[0] as string });
  expect((await box.json("check", "main.md", "pawl.yaml")).files).toEqual([
    { file: "main.md", errors: [], warnings: [] },
    { file: "pawl.yaml", errors: [], warnings: [] },
  ]);
});
