import { accessSync, constants } from "node:fs";
import { delimiter, isAbsolute, join, relative } from "node:path";
import { messageOf, PawlError } from "../base/errors.ts";
import { readUtf8, statOf } from "../base/files.ts";
import { MAX_SOURCE_BYTES } from "../plan/limits.ts";
import type { File } from "../plan/resolver.ts";
import { count } from "../plan/words.ts";
import type { Environment } from "./home.ts";

/** The working folder and the environment of whoever called Pawl. */
export interface Caller {
  cwd: string;
  env: Environment;
}

export function isFile(path: string): boolean {
  return statOf(path)?.isFile() ?? false;
}

export function labelOf(path: string, cwd: string): string {
  const near = relative(cwd, path);
  return near.startsWith("..") || isAbsolute(near) ? path : near || ".";
}

export function readText({ path, label }: File): string {
  const refuse = (reason: string, hint: string): PawlError =>
    new PawlError("WORKFLOW_INVALID", `${label} ${reason}`, { hint });
  const size = statOf(path)?.size ?? 0;
  if (size > MAX_SOURCE_BYTES) {
    const hint = "Keep long material in files that the steps read.";
    throw refuse(`is ${count(size)} bytes; the limit for a source file is ${count(MAX_SOURCE_BYTES)}`, hint);
  }
  try {
    return readUtf8(path, MAX_SOURCE_BYTES);
  } catch (error) {
    if (error instanceof TypeError) throw refuse("is not UTF-8 text", "Save it as UTF-8.");
    throw refuse(`cannot be read (${messageOf(error)})`, "Check its permissions.");
  }
}

export function isInstalled(program: string, env: Environment): boolean {
  return (env.PATH ?? "").split(delimiter).some((folder) => {
    const path = join(folder, program);
    try {
      accessSync(path, constants.X_OK);
      return isAbsolute(path) && isFile(path);
    } catch {
      return false;
    }
  });
}
