import { cpSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { Sandbox, workflow } from "../support/pawl.ts";
import { install, pack } from "./support.ts";

const PACKAGES = `typescript@6 zod@4 valibot@1 @valibot/to-json-schema@1 openworkflow@0.10.1 bun@1.5.0
  @types/node@24 @types/pg@8 @types/better-sqlite3@7`.split(/\s+/);
const BUN = "DO_NOT_TRACK=1 node_modules/.bin/bun --no-install";

const box = new Sandbox();
afterAll(() => box.dispose());
beforeAll(async () => {
  install(box, await pack(box), ...PACKAGES);
  cpSync(join(import.meta.dirname, "programs"), box.cwd, { recursive: true });
  box.write({ "hello.md": workflow({ steps: [{ id: "say", run: "echo hello" }] }) });
}, 600_000);

async function expectToCompile(...args: string[]) {
  const result = await box.sh(`node_modules/.bin/tsc --strict --module nodenext --target es2023 ${args.join(" ")}`);
  expect(result).toMatchObject({ stdout: "", code: 0 });
}

test.each([
  ["Node", "node entries.mjs node.db"],
  ["Bun", `${BUN} entries.mjs bun.db`],
])("every entry point runs under %s, and the script exits by itself", async (_runtime, command) => {
  expect(await box.sh(command)).toMatchObject({ stderr: "", stdout: '[[4,9],"piped","hello","woke"]\n', code: 0 });
});

test("a bun:sqlite handle stays the host's, and commits with the steps", async () => {
  const expected = { stderr: "", stdout: '["No",[{"text":"kept"}]]\n', code: 0 };
  expect(await box.sh(`${BUN} bun-handle.mjs`)).toMatchObject(expected);
  expect(await box.sh(`${BUN} bun-handle.mjs`)).toMatchObject(expected);
});

test("the types load no other package's", async () => {
  box.write({ "alone.ts": 'export * from "pawl"; export * from "pawl/agents"; export * from "pawl/testing";' });
  await expectToCompile("alone.ts --noEmit --exactOptionalPropertyTypes");
  const { stdout } = await box.sh("node_modules/.bin/tsc alone.ts --module nodenext --listFilesOnly");
  const packages = new Set(Array.from(stdout.matchAll(/project\/node_modules\/([^/]+)/g), ([, name]) => name));
  expect([...packages].sort()).toEqual(["pawl", "typescript"]);
});

test("types are inferred from Zod and Valibot, and wrong inputs do not compile", async () => {
  await expectToCompile("inference.ts handles.ts --noEmit --skipLibCheck --types node");
});

test("a library can export a workflow with its inferred type", async () => {
  box.write({
    "exported.ts": `import { defineWorkflow, open } from "pawl";
      import { markdown } from "pawl/agents";
      export const main = defineWorkflow({ name: "main" }, ({ step }) => step.run({ name: "one" }, () => 1));
      export const file = markdown("hello.md");
      export const handle = await (await open({ database: "app.db" })).start(main);`,
  });
  await expectToCompile("exported.ts --declaration --outDir out");
});

test("a body that has OpenWorkflow's types compiles and runs unchanged", async () => {
  await expectToCompile("moved.ts --skipLibCheck");
  expect((await box.sh("node moved.js")).json).toEqual({
    weights: [3, 4],
    labels: ["#tea", "#salt"],
    nothing: null,
    stamp: 7,
    late: null,
    workflowRunIds: [],
    version: "2",
    name: "load",
    isDated: true,
  });
});
