import { execFileSync } from "node:child_process";
import { cpSync, existsSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { checkout, type Sandbox } from "../support/pawl.ts";

// npm keeps the caller's environment, which names the registry. Pawl itself gets only the sandbox's.
const npm = (cwd: string, ...args: string[]) => execFileSync("npm", args, { cwd, encoding: "utf8", stdio: "pipe" });

/** A new repository that holds the checkout's files as they stand, with nothing installed or built. */
export async function copyOfCheckout(box: Sandbox) {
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

/** The path of what `npm pack` makes. */
export async function pack(box: Sandbox) {
  const source = await copyOfCheckout(box);
  symlinkSync(join(checkout, "node_modules"), join(source, "node_modules"));
  return join(source, npm(source, "pack", "--silent").trim());
}

export function install(box: Sandbox, ...specs: string[]) {
  // Or else the checkout's own build would stand in for whatever the package lacks.
  rmSync(join(box.root, "node_modules"), { recursive: true });
  box.write({ "package.json": '{ "type": "module" }' });
  npm(box.cwd, "install", "--no-audit", "--no-fund", ...specs);
}
