import { cpSync, readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { built, checkout, sandbox } from "../support/pawl.ts";

test("a fresh Node takes the bytecode of every chunk", async () => {
  const dist = dirname(built("pawl"));
  const [bytecode = ""] = readdirSync(join(dist, "bytecode"));
  const box = sandbox({
    "take.cjs": `const { readFileSync: read, readdirSync } = require("fs");
      const taken = readdirSync("chunks").map((name) => {
        const cachedData = read("bytecode/${bytecode}/" + name + ".bin");
        return !new (require("vm").Script)(read("chunks/" + name, "utf8"), { cachedData }).cachedDataRejected;
      });
      console.log(JSON.stringify([...new Set(taken)]));`,
  });
  expect((await box.spawn(["node", box.path("take.cjs")], { cwd: dist }).done).json).toEqual([true]);
});

test("the command works with no bytecode for this Node, and with flags that void it", async () => {
  const box = sandbox();
  cpSync(dirname(built("pawl")), box.path("dist"), { recursive: true });
  symlinkSync(join(checkout, "node_modules"), box.path("node_modules"));
  rmSync(box.path("dist/bytecode"), { recursive: true });
  expect((await box.sh("dist/pawl.cjs new w.md && dist/pawl.cjs run w.md")).stdout).toContain("Hello, world");
  const flagged = await box.sh("pawl run w.md", { env: { NODE_OPTIONS: "--max-old-space-size=200" } });
  expect(flagged.stdout).toContain("Hello, world");
});

test("the notice holds the licence of bundled libraries, and of no tool", () => {
  const notice = readFileSync(join(dirname(built("pawl")), "THIRD-PARTY-NOTICES.txt"), "utf8");
  expect(notice).toContain(readFileSync(join(checkout, "node_modules/commander/LICENSE"), "utf8").trim());
  expect(notice).not.toMatch(/^(vitest|esbuild) \d/m);
  const [, ...packages] = notice.split(/^-{80}$/m);
  expect(packages.filter((text) => text.length < 500)).toEqual([]);
});

test("a bundled package with no licence text fails the build, until the text is supplied", async () => {
  const box = sandbox({
    "node_modules/bare/package.json": JSON.stringify({ name: "bare", version: "1.0.0", license: "MIT" }),
    "node_modules/bare/NOTICE": "A notice is not a licence.",
    "notices.mjs": `import { thirdPartyNotices } from ${JSON.stringify(join(checkout, "scripts/notices.mjs"))};
      console.log(thirdPartyNotices(".", ["node_modules/bare/index.js"]));`,
  });
  const refused = await box.sh("node notices.mjs");
  expect(refused.code).not.toBe(0);
  expect(refused.stderr).toContain("bare is bundled, but has no licence text");
  const supplied = await box.sh(
    "mkdir -p scripts/licenses && echo Terms > scripts/licenses/bare.txt && node notices.mjs",
  );
  expect(supplied.stdout).toContain("bare 1.0.0 (MIT)\n\nTerms\n\nA notice is not a licence.");
});
