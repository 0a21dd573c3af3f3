// Usage: node scripts/build.mjs [folder]
//
//   pawl.cjs     the command, which loads the chunks that it needs (src/cli/main.ts)
//   chunks/      the program and its libraries, split at each dynamic import
//   bytecode/    the chunks, compiled for this Node
//   supervisor.cjs   the process that starts units
//   calls.cjs    the process that makes model calls
//   acp.cjs      the client for agents that speak the Agent Client Protocol
//   builtin/     the workflows that ship with Pawl, and their scripts
//   sandbox.cjs  the launcher of a sandbox, and sandbox-init.cjs its first process inside
//   page/        the dashboard, which `pawl ui` serves
//   lib/         what `import "pawl"` loads; scripts/types.mjs adds its declarations
//   THIRD-PARTY-NOTICES.txt   the licence text of every bundled package
import { cpSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { setFlagsFromString } from "node:v8";
import { Script } from "node:vm";
import { build, transform } from "esbuild";
import { LIBRARY } from "./library.mjs";
import { thirdPartyNotices } from "./notices.mjs";

const root = resolve(import.meta.dirname, "..");
const outdir = resolve(process.argv[2] ?? join(root, "dist"));
const { version } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));

const shared = {
  absWorkingDir: root,
  outdir,
  bundle: true,
  platform: "node",
  target: "node20.20",
  mainFields: ["module", "main"],
  external: ["pg"],
  define: {
    PAWL_VERSION: JSON.stringify(version),
    "import.meta.url": "__filename",
    "import.meta.dirname": "__dirname",
  },
  metafile: true,
  logLevel: "warning",
};

function writeFolder(folder, files) {
  mkdirSync(join(outdir, folder), { recursive: true });
  for (const [name, content] of files) writeFileSync(join(outdir, folder, name), content);
}

/** esbuild splits only ES modules, and Node starts them slowly, so each piece then becomes a plain function. */
async function asChunk({ path, text }) {
  const { code } = await transform(text, { format: "cjs", supported: { "dynamic-import": false } });
  return [basename(path), `(function (module, require, __filename, __dirname) { "use strict";\n${code}})`];
}

/** V8 compiles a function at its first call, unless told otherwise; and it takes bytecode only under the same flags. */
function bytecode(name, source) {
  setFlagsFromString("--no-lazy");
  const script = new Script(source, { filename: name });
  setFlagsFromString("--lazy");
  return script.createCachedData();
}

const commands = await build({
  ...shared,
  entryPoints: {
    pawl: "src/cli/main.ts",
    supervisor: "src/process/supervisor/main.ts",
    calls: "src/engines/model/main.ts",
    sandbox: "src/sandbox/launcher/main.ts",
    "sandbox-init": "src/sandbox/launcher/init.ts",
    acp: "src/engines/acp/main.ts",
  },
  format: "cjs",
  outExtension: { ".js": ".cjs" },
});

const program = await build({
  ...shared,
  entryPoints: ["src/cli/cli.ts"],
  format: "esm",
  splitting: true,
  write: false,
});
const chunks = await Promise.all(program.outputFiles.map(asChunk));
for (const stale of ["chunks", "bytecode"]) rmSync(join(outdir, stale), { recursive: true, force: true });
writeFolder("chunks", chunks);
writeFolder(
  `bytecode/${process.version}-${process.platform}-${process.arch}`,
  chunks.map(([name, source]) => [`${name}.bin`, bytecode(name, source)]),
);

rmSync(join(outdir, "lib"), { recursive: true, force: true });
const library = await build({
  ...shared,
  outdir: join(outdir, "lib"),
  entryPoints: LIBRARY,
  format: "esm",
  splitting: true,
  define: {},
  // Bundled CommonJS packages ask for Node's modules with `require`.
  banner: {
    js: 'import { createRequire as requireFrom } from "node:module";\nconst require = requireFrom(import.meta.url);',
  },
});

// A plan freezes a script as one text, so each is bundled with all that it imports.
rmSync(join(outdir, "builtin"), { recursive: true, force: true });
cpSync(join(root, "src/builtin/workflows"), join(outdir, "builtin/workflows"), { recursive: true });
const scripts = await build({
  ...shared,
  outdir: join(outdir, "builtin/scripts/pawl"),
  entryPoints: ["src/builtin/scripts/*.ts"],
  format: "esm",
  outExtension: { ".js": ".mjs" },
});

const page = await build({
  absWorkingDir: root,
  outdir: join(outdir, "page"),
  entryPoints: ["main.tsx", "index.html", "icon.svg"].map((name) => `src/web/page/${name}`),
  loader: { ".html": "copy", ".svg": "copy" },
  bundle: true,
  minify: true,
  format: "esm",
  target: ["chrome123", "firefox120", "safari17.5"],
  metafile: true,
  logLevel: "warning",
});

const bundled = [commands, program, library, scripts, page].flatMap(({ metafile }) => Object.keys(metafile.inputs));
writeFileSync(join(outdir, "THIRD-PARTY-NOTICES.txt"), thirdPartyNotices(root, bundled));
