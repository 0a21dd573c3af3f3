import { join } from "node:path";
import { expect, test } from "vitest";
import { checkout, sandbox } from "../support/pawl.ts";

const value = "export const value = 1;\nexport type Type = number;\n";
const takeValue = (from: string) => `import { value } from "${from}";\nexport const copy = value;\n`;
const takeType = (from: string) => `import type { Type } from "${from}";\nexport type Copy = Type;\n`;

const LAWFUL = {
  "src/base/a.ts": value,
  "src/plan/plan.ts": value,
  "src/plan/limits.ts": value,
  "src/kernel/a.ts": value,
  "src/runs/index.ts": value,
  "src/runs/b.ts": takeValue("../kernel/a.ts"),
  "src/process/unit.ts": takeType("../plan/plan.ts"),
  "src/process/limits.ts": takeValue("../plan/limits.ts"),
  "src/cli/a.ts": takeValue("../runs/index.ts"),
  "src/cli/b.ts": takeValue("../base/a.ts"),
};

function checkImports(files: Record<string, string>) {
  const config = join(checkout, ".dependency-cruiser.cjs");
  return sandbox(files).spawn([join(checkout, "node_modules/.bin/depcruise"), "--config", config, "src"]).done;
}

test("the import check passes imports that point down", async () => {
  const { code, stdout } = await checkImports(LAWFUL);
  expect(stdout).toContain("10 modules, 5 dependencies");
  expect(code).toBe(0);
});

test("the import check names each import that breaks the table", async () => {
  const { code, stdout } = await checkImports({
    ...LAWFUL,
    "src/kernel/up.ts": takeValue("../runs/index.ts"),
    "src/cli/past.ts": takeType("../plan/plan.ts"),
    "src/plan/lazy.ts": 'export const load = () => import("../kernel/a.ts");\n',
    "src/process/value.ts": takeValue("../plan/plan.ts"),
    "src/stray/a.ts": takeValue("../base/a.ts"),
    "src/flow/one.ts": 'import "./two.ts";\n',
    "src/flow/two.ts": 'import "./one.ts";\n',
    "src/kernel/left.ts": `${takeType("./right.ts")}export type Type = number;\n`,
    "src/kernel/right.ts": `${takeType("./left.ts")}export type Type = number;\n`,
  });
  expect(code).not.toBe(0);
  expect(stdout).toContain("kernel-imports-down: src/kernel/up.ts");
  expect(stdout).toContain("cli-imports-down: src/cli/past.ts");
  expect(stdout).toContain("plan-imports-down: src/plan/lazy.ts");
  expect(stdout).toContain("units-take-only-types-from-plan: src/process/value.ts");
  expect(stdout).toContain("folder-is-in-the-table: src/stray/a.ts");
  expect(stdout).toContain("no-cycles: src/flow/one.ts");
  expect(stdout).toContain("no-cycles: src/kernel/left.ts");
});
