// What public collections of rules, prompts, agents and plugins hold.
import * as fs from "node:fs";
import { describe, expect, test } from "vitest";
import { castVotes } from "../../src/library/improve/votes.ts";
import { rootsOf } from "../../src/library/operations/roots.ts";
import { add } from "../../src/library/operations/share/bundles.ts";
import { pack } from "../../src/library/operations/share/pack.ts";
import { steps, workflow } from "../plan/project.ts";
import { sandbox } from "../support/pawl.ts";
import { library, skill } from "./support.ts";

const RULE = "---\ndescription: Feeds the quokka at the café\nglobs: **/*.ts\n---\n# Food\n\nLeaves.\n";

/** A project that has added a bundle of these files as `kit`. */
async function withKit(files: Record<string, string | Uint8Array>, own = {}) {
  const inKit = Object.entries(files).map(([name, text]) => [`../kit/${name}`, text]);
  const project = library({ ...Object.fromEntries(inKit), ...own });
  return { ...project, added: await add(project.caller, "../kit", {}) };
}

describe("rules and prompts", () => {
  test.each([
    ["rules/a.mdc", "instructions/a"],
    ["rules/react/a.MDC", "instructions/react/a"],
    ["rules/a.md", "instructions/a"],
    ["rules/react/.cursorrules", "instructions/react/cursorrules"],
    [".cursorrules", "instructions/cursorrules"],
    ["web/.windsurfrules", "instructions/web/windsurfrules"],
    [".claude/rules/a.md", "instructions/a"],
    [".clinerules/a.md", "instructions/a"],
    [".windsurf/rules/a.md", "instructions/a"],
    [".github/instructions/a.instructions.md", "instructions/a"],
    [".github/prompts/a.prompt.md", "commands/a"],
    [".github/chatmodes/a.chatmode.md", "agents/a"],
    [".github/agents/a.agent.md", "agents/a"],
    [".github/workflows/a.md", "knowledge/workflows/a"],
    ["instructions/a.instructions.md", "instructions/a"],
    ["prompts/a.prompt.md", "commands/a"],
    ["agents/debug.agent.md", "agents/debug"],
  ])("%s is %s, however it is saved, and after packing", async (file, id) => {
    const crlf = RULE.replaceAll("\n", "\r\n");
    const results = [];
    for (const content of [RULE, `\ufeff${crlf}`, Buffer.from(`\ufeff${crlf}`, "utf16le")]) {
      const project = await withKit({ [file]: content });
      expect(project.show(id).text).toBe(RULE);
      results.push(await project.hits("quokka"));
    }
    expect(results[0]).toMatchObject([{ ref: `kit//${id}`, description: "Feeds the quokka at the café" }]);
    expect(results.slice(1)).toEqual([results[0], results[0]]);

    const project = await withKit({ [file]: RULE });
    await add(project.caller, (await pack(project.caller, "kit", undefined)).path, { name: "packed" });
    expect(project.all()).toEqual([`kit//${id}`, `packed//${id}`]);
  });

  test("a project's own rules and prompts folders count only for files that say what they are", () => {
    const files = ["agents/a.md", "rules/lint.md", "prompts/system.md", "rules/b.mdc", "s/SKILL.md", "s/rules/c.mdc"];
    files.push(".clinerules/cline.md", "web/.windsurf/rules/surf.md");
    const project = library(Object.fromEntries(files.map((file) => [file, RULE])));
    project.write({ "deploy/key.pem": "quokka" });
    project.link(".cursorrules", "deploy/key.pem");
    expect(project.all()).toEqual([
      "agents/a",
      "instructions/b",
      "instructions/cline",
      "instructions/surf",
      "skills/s",
    ]);
  });

  test("every ref of 0.1.0 still names its file, and keeps its votes", async () => {
    const project = library({
      ".claude/rules/a.md": "New",
      ".cursor/rules/a.mdc": "Old",
      "agents/both.agent.md": "Suffixed",
      "agents/both.md": "Plain",
      "agents/debug.agent.md": "Finds quokkas",
    });
    const refs = ["instructions/a", "agents/both", "agents/both.agent", "agents/debug.agent", "agents/debug.agent.md"];
    const texts = ["Old", "Plain", "Suffixed", "Finds quokkas", "Finds quokkas"];
    expect(refs.map((ref) => project.show(ref).text)).toEqual(texts);
    castVotes(rootsOf(project.caller), [{ ref: "project//agents/debug.agent", weight: -1, reasons: [] }]);
    expect(await project.hits("quokkas")).toMatchObject([{ ref: "agents/debug", score: 0.9167 }]);
  });
});

test("add counts by type, and names what it left out", async () => {
  const box = sandbox({
    "../kit/rules/a.mdc": RULE,
    "../kit/rules/b.mdc": RULE,
    "../kit/rules/index.json": "{}",
    "../kit/skills/s/SKILL.md": skill("s", "Sorts"),
    "../kit/skills/s/sort.py": "",
    "../kit/hooks/deep/hooks.json": "{}",
    "../kit/.mcp.json": "{}",
    "../kit/README.md": "",
  });
  expect((await box.run("add", "../kit")).stdout).toContain(
    "  2 instructions, 1 skill\n  Left out, since they are not assets: .mcp.json, hooks/, rules/index.json\n",
  );
  const types = { instruction: 2, skill: 1 };
  expect(await box.json("add", "../kit")).toMatchObject({ assets: 3, types, leftOut: { length: 3 } });
});

describe("GitHub's agentic workflows", () => {
  const TICKETS = "---\ndescription: Sums up tickets\non: { schedule: weekly }\n---\nSum up the tickets.\n";
  const OURS = workflow(steps("id: a, run: ls"));

  test.each([
    ["tickets", TICKETS],
    ["tickets", `\ufeff${TICKETS.replace("on: {", '"on": {').replaceAll("\n", "\r\n")}`],
    ["tickets", "---\non: push\npermissions: read-all\nsteps:\n  - uses: actions/checkout@v4\n---\nSum up tickets.\n"],
    ["shared/tickets", "How to sum up tickets.\n"],
  ])("%s as %j is text, and neither runs nor fails a check", async (name, text) => {
    const project = await withKit({ [`workflows/${name}.md`]: text });
    expect(await project.hits("tickets")).toMatchObject([
      { ref: `kit//knowledge/workflows/${name}`, type: "knowledge" },
    ]);
    expect(project.show(`kit//workflows/${name}`).text).toContain("tickets");
    await expect(project.plan(`kit//workflows/${name}`)).rejects.toThrow("GitHub's agentic workflows");
    expect(await project.check("../kit")).toMatchObject([{ errors: [], warnings: { length: 1 } }]);
  });

  test("a workflow of Pawl's with a stray key still fails its check", async () => {
    const project = library({ ".pawl/workflows/w.md": OURS.replace("steps", "on: push\nsteps") });
    expect(project.all()).toEqual(["workflows/w"]);
    expect((await project.check("."))[0].errors).toHaveLength(1);
  });

  test("a file that is rewritten for Pawl becomes a workflow, and each is packed once", async () => {
    const project = library({ "workflows/tickets.md": TICKETS, "workflows/other.md": TICKETS });
    expect(await project.refs("tickets", { type: "workflow" })).toEqual([]);
    fs.writeFileSync(project.path("workflows/tickets.md"), OURS);
    expect(await project.refs("tickets", { type: "workflow" })).toEqual(["workflows/tickets"]);
    const { files } = await pack(project.caller, undefined, undefined);
    expect(files).toEqual(["knowledge/workflows/other.md", "workflows/tickets.md"]);
  });
});

describe("near copies", () => {
  const BODY = `Read the diff, then judge naming, tests, error handling, logging, security and speed.
    Quote each faulty line, explain the risk, propose a patch and rank findings by severity.`;
  const reviewer = (plugin: string, file = "reviewer") => ({
    [`${plugin}/.claude-plugin/plugin.json`]: "{}",
    [`${plugin}/agents/${file}.md`]: skill(`${plugin}-reviewer`, "Reviews code", `${BODY}\nMind ${plugin}.`),
  });

  test("are listed once, by search and by curate, as the copy that fits best", async () => {
    const project = await withKit({
      ...Object.assign({}, ...["alpha", "beta", "gamma", "delta", "omega", "sigma"].map((name) => reviewer(name))),
      ...reviewer("kappa", "kappa-reviewer"),
      "skills/code-review/SKILL.md": skill("code-review", "Reviews code for style"),
    });
    const types = (hits: { type: string }[]) => hits.map(({ type }) => type).sort();
    expect(types(await project.hits("reviews code"))).toEqual(["agent", "skill"]);
    expect(
      types(await project.curate("reviews the naming of code", 4000)).filter((type) => type === "agent"),
    ).toHaveLength(1);
    expect((await project.refs("gamma reviews"))[0]).toBe("kit//agents/gamma/agents/reviewer");
  });

  test.each([
    ["one template for two services", "skills/slack/SKILL.md", skill("slack", "Reviews code in Slack", BODY)],
    ["another text of the same name", "b/skills/jira/SKILL.md", skill("jira", "Reviews code in Jira", "Be brief.")],
    ["the project's own edit", "../project/jira/SKILL.md", skill("jira", "Reviews code in Jira", `${BODY} Be kind.`)],
  ])("are not %s", async (_, file, text) => {
    const original = skill("jira", "Reviews code in Jira", BODY);
    const project = await withKit({ "skills/jira/SKILL.md": original, [file]: text });
    expect(await project.refs("reviews")).toHaveLength(2);
  });

  test("are not notes that differ in one fact", async () => {
    const project = library({ ".pawl/facts/eu/db.md": `${BODY} Port 1.`, ".pawl/facts/us/db.md": `${BODY} Port 2.` });
    expect(await project.refs("port")).toHaveLength(2);
  });
});
