#!/usr/bin/env node
// Compiling is a quarter of a short command's time, so the rest of the program is loaded here, a chunk at a time,
// with the bytecode that scripts/build.mjs made for it.
import { existsSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { Script } from "node:vm";
import { BYTECODE_FOLDER, CHUNK_FOLDER, CLI_PATH, VERSION } from "./install.ts";

const requirePackage = createRequire(CLI_PATH);
const chunks = new Map<string, { exports: unknown }>();
const compiled = existsSync(BYTECODE_FOLDER);

/** The `require` of a chunk. A chunk's text is one function, and it names the others as `./name.js`. */
function load(name: string): unknown {
  if (!name.startsWith("./")) return requirePackage(name);
  const known = chunks.get(name);
  if (known) return known.exports;
  const filename = CHUNK_FOLDER + name.slice(1);
  const cachedData = compiled ? readFileSync(`${BYTECODE_FOLDER}${name.slice(1)}.bin`) : undefined;
  const chunk = { exports: {} };
  new Script(readFileSync(filename, "utf8"), { filename, cachedData }).runInThisContext()(
    chunk,
    load,
    CLI_PATH,
    import.meta.dirname,
  );
  chunks.set(name, chunk);
  return chunk.exports;
}

const argv = process.argv.slice(2);
// Scripts ask for the version often, and the answer needs none of the program.
if (argv.length === 1 && argv[0] === "--version") console.log(VERSION);
else {
  // Node exits when nothing is left to wait for. With the command unfinished, that must not pass for success.
  process.once("beforeExit", () => process.exit(1));
  (load("./cli.js") as typeof import("./cli.ts")).cli(argv).then(process.exit);
}
