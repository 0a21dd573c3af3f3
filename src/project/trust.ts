// A project's configuration comes with every clone, and an agent can edit it. So those of its keys that run code outside
// any sandbox count only while they are just as the user has allowed them.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { PawlError } from "../base/errors.ts";
import { canonicalJson, type Json, sha256 } from "../base/json.ts";
import type { Config } from "../plan/config.ts";
import { Report } from "../plan/report.ts";
import { configPaths, loadConfig, readConfigFiles } from "./config.ts";
import { type Caller, isFile } from "./files.ts";
import { homeFolders, projectRoot } from "./home.ts";

const GUARDED = ["notify"] as const;

export type Guarded = Pick<Config, (typeof GUARDED)[number]>;

/** The guarded keys of one configuration file. */
export interface GuardedLayer {
  file: string;
  keys: Guarded;
  /** The user's own file is always trusted, and so is one that sets none of these keys. */
  isTrusted: boolean;
}

function guardedIn(file: string, cwd: string): Guarded {
  // One file need not be sound alone, as when it names another's engine. `loadConfig` reports the real errors.
  const config = readConfigFiles([file], cwd, new Report());
  return Object.fromEntries(GUARDED.map((key) => [key, config[key]])) as unknown as Guarded;
}

/** The mark also stands for each file that the keys name, so that an edit to a script needs the user's trust too. */
function markOf({ env }: Caller, file: string, keys: Guarded): string {
  const text = canonicalJson(keys as unknown as Json);
  const named = text.split(/(?:\\.|[\s"',;&|<>()[\]{}=])+/).map((word) => resolve(dirname(file), word));
  const contents = named
    .filter((path) => path.startsWith(dirname(file)) && isFile(path))
    .map((path) => readFileSync(path, "latin1"));
  return join(homeFolders(env).state, "trusted", sha256(JSON.stringify([file, text, contents])));
}

export function guardedLayers(caller: Caller): GuardedLayer[] {
  return configPaths(caller).map((file) => {
    const keys = guardedIn(file, caller.cwd);
    const isEmpty = Object.values(keys).every((value) => Object.keys(value).length === 0);
    const isProjects = file === join(projectRoot(caller.cwd), "pawl.yaml");
    return { file, keys, isTrusted: !isProjects || isEmpty || existsSync(markOf(caller, file, keys)) };
  });
}

export interface ProjectConfig extends GuardedLayer {
  /** Allows exactly these keys, and the files that they named when they were read. */
  allow(): void;
}

export function projectConfig(caller: Caller): ProjectConfig {
  const file = join(projectRoot(caller.cwd), "pawl.yaml");
  const layer = guardedLayers(caller).find((each) => each.file === file);
  if (!layer) throw new PawlError("NOT_FOUND", `No configuration is in force at ${file}`);
  loadConfig(caller);
  const mark = markOf(caller, file, layer.keys);
  const allow = (): void => {
    mkdirSync(dirname(mark), { recursive: true, mode: 0o700 });
    writeFileSync(mark, "");
  };
  return { ...layer, allow };
}
