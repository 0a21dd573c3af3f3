// The blocks that a reader does not simply run, by their page and first line.
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { expect } from "vitest";
import { type Sandbox, workflow } from "../support/pawl.ts";
import { sectionOf, spansOf } from "./manual.ts";

const NEEDS_FORGE = "It needs an agent, the sandbox and a forge. test/agents runs these workflows.";

/** Why each is not run. Their `pawl` command lines are still parsed. */
export const NOT_RUN: Record<string, string> = {
  "README.md: npm ci && dist/pawl.cjs run examples/repo-health.md":
    "It downloads packages, starts these tests, and changes the global npm folder. test/examples runs the example.",
  "README.md: $ pawl run workflows/fix-issue --issue 7": "It is one frame of the live view.",
  "README.md: pawl run workflows/fix-issue --issue 7": NEEDS_FORGE,
  "docs/guides/fix-an-issue.md: gh auth status": NEEDS_FORGE,
  "docs/guides/fix-an-issue.md: pawl run workflows/fix-issue --issue 7": NEEDS_FORGE,
  "docs/guides/fix-an-issue.md: pawl diff": NEEDS_FORGE,
  "docs/start.md: npm ci": "It downloads packages, and changes the global npm folder.",
  "docs/library.md: pawl embeddings enable": "It downloads a model. The project `model` runs these commands.",
  "docs/github.md: version: 4": "It needs an agent and a forge. test/agents/fix-issue.test.ts enables it.",
  "docs/github.md: name: Pawl": "It is a job for GitHub Actions. test/agents runs its steps.",
  "docs/machines.md: initdb -D ~/pawl-db -U pawl -W -A scram-sha-256 -E UTF8":
    "It needs PostgreSQL and a terminal, and takes the default port.",
  "docs/machines.md: systemctl --user enable --now pawl-worker-default": "It installs a service.",
  "docs/performance.md: npm run bench": "It takes many minutes, and downloads the peers.",
  "docs/performance.md: npm run evaluate -- <folder>": "Its data is not part of Pawl.",
};

/** The file is saved outside the project, so that its settings never take effect. */
async function checkConfiguration(text: string, box: Sandbox) {
  box.write({ "../other/pawl.yaml": text });
  expect((await box.json("check", "../other/pawl.yaml")).files).toMatchObject([{ errors: [], warnings: [] }]);
}

/** Data that is held against the product in a way of its own. */
export const CHECKED: Record<string, (text: string, box: Sandbox) => Promise<void>> = {
  "docs/sandbox.md: sandbox:": checkConfiguration,
  "docs/agents.md: engines:": checkConfiguration,
  "docs/automation.md: notify:": checkConfiguration,
  "docs/guides/overnight.md: notify:": checkConfiguration,

  async 'docs/agents.md: { "reasoning": "Only a full list is tested.", "complete": false, "missing": ["a test for the empty list"], "feedback": "Add that test." }'(
    text,
    box,
  ) {
    box.write({ "judged.md": workflow({ steps: [{ id: "a" }] }, `## a\nGo.\n### gate\nVerdict: ${text}`) });
    expect((await box.json("run", "judged.md")).error.code).toBe("GATE_REJECTED");
  },

  async 'docs/agents.md: { "mcpServers": { "pawl": { "command": "pawl", "args": ["mcp"] } } }'(text, { cwd, env }) {
    const client = new Client({ name: "reader", version: "1" });
    await client.connect(new StdioClientTransport({ ...JSON.parse(text).mcpServers.pawl, cwd, env }));
    const { tools } = await client.listTools().finally(() => client.close());
    const rows = sectionOf("docs/agents.md", "### MCP").match(/^\| `.*/gm) ?? [];
    const inputs = tools.map(({ name, inputSchema }) => [name, Object.keys(inputSchema.properties ?? {}).sort()]);
    const shown = rows.map(spansOf).map(([name, ...keys]) => [name, keys.map((key) => key.replace("?", "")).sort()]);
    expect(Object.fromEntries(shown)).toEqual(Object.fromEntries(inputs));
  },

  async "docs/cli.md: {"(text, box) {
    const shown = JSON.parse(text.replace(/ \/\/ .*/g, ""));
    const real = await box.json("status");
    expect(Object.keys(shown).sort()).toEqual(Object.keys(real).sort());
    expect(Object.keys(shown.usage)).toEqual(Object.keys(real.usage));
    expect(Object.keys(real.steps[0])).toEqual(expect.arrayContaining(Object.keys(shown.steps[0])));
  },
};
