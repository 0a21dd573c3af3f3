import { execFileSync } from "node:child_process";
import { cpSync, existsSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { checkout, type Sandbox, sandbox, workflow } from "../support/pawl.ts";

// npm keeps the caller's environment, which names the registry. Pawl itself gets only the sandbox's.
const npm = (cwd: string, ...args: string[]) => execFileSync("npm", args, { cwd, encoding: "utf8", stdio: "pipe" });

/** A new repository that holds the checkout's files as they stand, with nothing installed or built. */
async function copyOfCheckout(box: Sandbox) {
  const source = join(box.root, "source");
  const listed = execFileSync("git", ["ls-files", "-z", "-co", "--exclude-standard"], {
    cwd: checkout,
    encoding: "utf8",
  });
  for (const file of listed.split("\0").filter((file) => file && existsSync(join(checkout, file)))) {
    cpSync(join(checkout, file), join(source, file));
  }
  expect((await box.sh("git init -q && git add . && git commit -qm source", { cwd: source })).code).toBe(0);
  return source;
}

async function expectWorkingInstall(box: Sandbox, spec: string) {
  box.write({ "package.json": "{}" });
  npm(box.cwd, "install", "--no-audit", "--no-fund", spec);
  const result = await box.sh("node_modules/.bin/pawl new hello.md && node_modules/.bin/pawl run hello.md");
  expect(result).toMatchObject({ code: 0, stdout: expect.stringContaining("Hello, world") });

  // Only a real pipe can be opened by name, so this shows that the keeper found its binding.
  box.write({ "pipe.md": workflow({ steps: [{ id: "say", run: "echo piped > /dev/stdout" }] }) });
  expect(await box.sh("node_modules/.bin/pawl run pipe.md")).toMatchObject({ code: 0, stdout: "piped\n" });

  const installed = box.path("node_modules/pawl");
  for (const folder of ["schema", "examples"]) {
    expect(readdirSync(join(installed, folder))).toEqual(readdirSync(join(checkout, folder)));
  }
  expect(box.read("node_modules/pawl/dist/THIRD-PARTY-NOTICES.txt")).toMatch(/^commander \d.*Permission is hereby/ms);
  expect(existsSync(box.path("node_modules/commander"))).toBe(false);
}

test("installs from the tarball of npm pack", { timeout: 600_000 }, async () => {
  const box = sandbox();
  const source = await copyOfCheckout(box);
  symlinkSync(join(checkout, "node_modules"), join(source, "node_modules"));
  const tarball = npm(source, "pack", "--silent").trim();
  await expectWorkingInstall(box, join(source, tarball));
});

test("installs from a local git URL", { timeout: 600_000 }, async () => {
  const box = sandbox();
  await expectWorkingInstall(box, `git+${pathToFileURL(await copyOfCheckout(box))}`);
});
