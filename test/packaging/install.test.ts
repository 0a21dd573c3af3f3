import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { checkout, type Sandbox, sandbox, workflow } from "../support/pawl.ts";
import { copyOfCheckout, install, pack } from "./support.ts";

async function expectWorkingInstall(box: Sandbox, spec: string) {
  install(box, spec);
  const result = await box.sh("node_modules/.bin/pawl new hello.md && node_modules/.bin/pawl run hello.md");
  expect(result).toMatchObject({ code: 0, stdout: expect.stringContaining("Hello, world") });

  // Only a real pipe can be opened by name, so this shows that the supervisor found its binding.
  box.write({ "pipe.md": workflow({ steps: [{ id: "say", run: "echo piped > /dev/stdout" }] }) });
  expect(await box.sh("node_modules/.bin/pawl run pipe.md")).toMatchObject({ code: 0, stdout: "piped\n" });

  const installed = box.path("node_modules/pawl");
  for (const folder of ["schema", "examples"]) {
    expect(readdirSync(join(installed, folder))).toEqual(readdirSync(join(checkout, folder)));
  }
  expect(box.read("node_modules/pawl/dist/THIRD-PARTY-NOTICES.txt")).toMatch(/^commander \d.*Permission is hereby/ms);
  expect(readdirSync(join(installed, "dist/lib"))).toEqual(expect.arrayContaining(["index.js", "index.d.ts"]));
  expect(existsSync(box.path("node_modules/commander"))).toBe(false);
}

test("installs from the tarball of npm pack", { timeout: 600_000 }, async () => {
  const box = sandbox();
  await expectWorkingInstall(box, await pack(box));
});

test("installs from a local git URL", { timeout: 600_000 }, async () => {
  const box = sandbox();
  await expectWorkingInstall(box, `git+${pathToFileURL(await copyOfCheckout(box))}`);
});
