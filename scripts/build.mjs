// Usage: node scripts/build.mjs [folder]
import { chmodSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { build } from "esbuild";

const root = resolve(import.meta.dirname, "..");
const outdir = resolve(process.argv[2] ?? join(root, "dist"));
const { version } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));

const common = {
  absWorkingDir: root,
  outdir,
  bundle: true,
  platform: "node",
  target: "node20.20",
  format: "cjs",
  outExtension: { ".js": ".cjs" },
  external: ["@photostructure/sqlite"],
  define: {
    PAWL_VERSION: JSON.stringify(version),
    "import.meta.url": "__filename",
    "import.meta.dirname": "__dirname",
  },
  logLevel: "error",
};

const results = await Promise.allSettled([
  build({ ...common, entryPoints: { keeper: "src/units/keeper/main.ts" } }),
  build({ ...common, entryPoints: { pawl: "src/cli/main.ts" } }),
]);
if (results.some(({ status }) => status === "rejected")) process.exit(1);
chmodSync(join(outdir, "pawl.cjs"), 0o755);
