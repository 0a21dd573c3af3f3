import { spawnSync } from "node:child_process";
import { copyFileSync, cpSync, mkdtempSync, realpathSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import type { TestProject } from "vitest/node";

declare module "vitest" {
  interface ProvidedContext {
    build: { folder: string; errors: string };
  }
}

/** Builds into a private folder, so that tests never see a stale `dist` and two test runs never share one. */
export default function setup(project: TestProject) {
  const root = resolve(import.meta.dirname, "../..");
  const scratch = realpathSync(mkdtempSync(join(tmpdir(), "pawl-build-")));
  const folder = join(scratch, "dist");
  symlinkSync(join(root, "node_modules"), join(scratch, "node_modules"));
  cpSync(join(root, "skills"), join(scratch, "skills"), { recursive: true });
  // With this the folder is a package, which a sandbox imports as "pawl".
  copyFileSync(join(root, "package.json"), join(scratch, "package.json"));
  // A broken build fails only the tests that use it.
  const { stderr } = spawnSync(process.execPath, [join(root, "scripts/build.mjs"), folder], { encoding: "utf8" });
  project.provide("build", { folder, errors: stderr });
  return () => rmSync(scratch, { recursive: true, force: true });
}
