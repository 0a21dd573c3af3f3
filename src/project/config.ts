import { join, resolve } from "node:path";
import { PawlError } from "../base/errors.ts";
import { type Config, readConfig } from "../plan/config.ts";
import { Report } from "../plan/report.ts";
import { FILE_START, SourceFile } from "../plan/source.ts";
import { type Caller, isFile, labelOf, readText } from "./files.ts";
import { homeFolders, projectRoot } from "./home.ts";

/** Returns the configuration files in order. Later ones override earlier ones. */
export function configPaths({ cwd, env }: Caller): string[] {
  if (!env.PAWL_CONFIG) {
    return [join(homeFolders(env).config, "config.yaml"), join(projectRoot(cwd), "pawl.yaml")].filter(isFile);
  }
  const path = resolve(cwd, env.PAWL_CONFIG);
  if (isFile(path)) return [path];
  throw new PawlError("CONFIG_INVALID", `PAWL_CONFIG names ${path}, which is not a file`, {
    hint: "Fix the path, or unset PAWL_CONFIG.",
  });
}

/** Reads a top-level file. A failure is reported at its first line, because no other file refers to it. */
export function readReporting(read: () => string, source: SourceFile): string | undefined {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof PawlError)) throw error;
    return source.error(FILE_START, error.message, error.hint);
  }
}

export function readConfigFiles(paths: string[], cwd: string, report: Report): Config {
  const files = paths.flatMap((path) => {
    const label = labelOf(path, cwd);
    const text = readReporting(() => readText({ path, label }), new SourceFile(label, report, "CONFIG_INVALID"));
    return text === undefined ? [] : [{ file: label, path, text }];
  });
  return readConfig(files, report);
}

export function loadConfig(caller: Caller): Config {
  const report = new Report();
  const config = readConfigFiles(configPaths(caller), caller.cwd, report);
  report.throwErrors();
  return config;
}
