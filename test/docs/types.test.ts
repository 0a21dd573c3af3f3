import { join } from "node:path";
import ts from "typescript";
import { expect, test } from "vitest";
import { LIBRARY } from "../../scripts/library.mjs";
import { checkout } from "../support/pawl.ts";
import { BLOCKS } from "./manual.ts";

test("the TypeScript samples pass a strict type check", () => {
  const samples = BLOCKS.filter(({ language }) => language === "ts");
  const files = new Map(samples.map(({ page, line, text }) => [join(checkout, `${page}.${line}.ts`), text]));
  // This one shows that the package's types are really found.
  files.set(join(checkout, "wrong.ts"), 'import { open } from "pawl"; await open({ database: 1 });');

  const { compilerOptions } = ts.readConfigFile(join(checkout, "tsconfig.json"), ts.sys.readFile).config;
  const entries = Object.entries(LIBRARY).map(([name, path]) => [
    name === "index" ? "pawl" : `pawl/${name}`,
    [join(checkout, path)],
  ]);
  const { options } = ts.convertCompilerOptionsFromJson(compilerOptions, checkout);
  options.paths = Object.fromEntries(entries);
  const host = ts.createCompilerHost(options);
  // The types of Node 20 have no node:sqlite, so a package with the same API stands in.
  host.readFile = (path) => files.get(path)?.replace("node:sqlite", "@photostructure/sqlite") ?? ts.sys.readFile(path);
  const program = ts.createProgram([...files.keys()], options, host);

  const errors = [...files.keys()].flatMap((path) => {
    const file = program.getSourceFile(path);
    return [...program.getSyntacticDiagnostics(file), ...program.getSemanticDiagnostics(file)];
  });
  expect(samples).not.toEqual([]);
  expect(errors.map((error) => ts.formatDiagnostic(error, host))).toEqual([expect.stringMatching(/^wrong.ts.*TS2322/)]);
});
