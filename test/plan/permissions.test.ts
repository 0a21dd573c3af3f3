import { expect, test } from "vitest";
import { freeze, project, refusal, steps, workflow } from "./project.ts";

const BODY = "## a\nGo.\n";
const JUDGED = `${BODY}### gate\nGood.\n`;
const NO_SANDBOX = { bwrap: "#!/bin/sh\necho 'No permission to make a namespace' >&2; exit 1\n" };

test("an agent is sandboxed, and so is all that runs what it wrote, but not a command of its own step", async () => {
  const agent = "id: a, network: [a.test], isolation: worktree, setup: x, gate: { run: x, write: [out] }";
  const files = { "home/config.yaml": "sandbox: { network: [b.test], env: [MY_TOKEN] }" };
  const { plan } = await freeze(steps(agent, "id: b, run: x, gate: { run: x }"), JUDGED, files);
  const [a, b] = plan.steps;
  const sandbox = { network: ["b.test", "a.test"], env: ["MY_TOKEN"] };
  expect([a.unit, a.unit.worktree.setup].map((each) => each.sandbox)).toEqual([sandbox, sandbox]);
  expect([a.gate.run.sandbox, a.gate.judge.sandbox]).toEqual(Array(2).fill({ ...sandbox, write: ["out"] }));
  expect([b.unit.command.sandbox, b.gate.run.sandbox]).toEqual([undefined, undefined]);
});

test.each([
  ["allow: [npm test]", {}],
  ["permissions: listed", {}],
  [
    "engine: own",
    { "pawl.yaml": "engines: { own: { kind: agent, platform: claude, args: [--permission-mode=plan] } }" },
  ],
])("with %s it is listed, and its gate is not sandboxed", async (keys, files) => {
  const [{ unit, gate }] = (await freeze(steps(`id: a, ${keys}, gate: { run: x }`), BODY, files)).plan.steps;
  expect([unit.sandbox, unit.isUnrestricted, gate.run.sandbox]).toEqual([undefined, undefined, undefined]);
});

test("without a sandbox agents are listed, with one warning, and one that is asked for by name is refused", async () => {
  const { plan, warnings } = await freeze(steps("id: a", "id: b"), `${JUDGED}## b\nGo.`, NO_SANDBOX);
  expect(JSON.stringify(plan)).not.toMatch(/sandbox|isUnrestricted/);
  expect(warnings).toMatchObject([{ message: expect.stringContaining("No permission to make a namespace") }]);

  for (const step of ["id: a, permissions: sandbox", "id: a, run: x, gate: { run: x, permissions: sandbox }"])
    expect((await refusal(freeze(steps(step), BODY, NO_SANDBOX))).code).toBe("NO_SANDBOX");
});

test.each([
  ['allow: ["Bash(git:*)"]', "allow: [git]"],
  ["allow: [WebFetch]", "tools: [web]"],
  ["allow: [mcp__x__y]", 'tools: ["mcp:x"]'],
  ["allow: [git], engine: codex", "cannot commit"],
  ["tools: [web], permissions: listed, engine: codex", "has no effect on codex"],
  ["allow: [git], permissions: sandbox", "may use every tool"],
  ["allow: [git], network: open", "outside the sandbox"],
  ["tools: [Bash]", "Commands go in `allow`"],
  ["network: [localhost]", "needs a port"],
  ['network: ["https://a.test"]', "no scheme"],
  ["run: x, network: open", "set `permissions: sandbox`"],
  ["run: x, permissions: listed", "for agents"],
])("check refuses %s", async (keys, words) => {
  const [{ errors }] = await project({ "main.md": workflow(steps(`id: a, ${keys}`), BODY) }).check("main.md");
  expect(errors.map(({ message, fix }) => `${message} ${fix}`)).toEqual([expect.stringContaining(words)]);
});

test("a project's `sandbox` needs trust when only a cleanup runs in it", async () => {
  const engine = "engines: { api: { kind: llm, endpoint: 'http://127.0.0.1:9/v1', model: m } }";
  const files = { "pawl.yaml": `${engine}\nsandbox: { write: [../out] }` };
  const step = "id: a, engine: api, permissions: sandbox";
  await freeze(steps(step), BODY, files);
  await expect(freeze(steps(`${step}, cleanup: x`), BODY, files)).rejects.toMatchObject({ code: "UNTRUSTED" });
});
