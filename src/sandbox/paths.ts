import { accessSync, constants, readFileSync, realpathSync } from "node:fs";
import { delimiter, isAbsolute, join } from "node:path";
import { statOf } from "../base/files.ts";

export type Variables = Record<string, string | undefined>;

export function isWithin(path: string, folder: string): boolean {
  return path === folder || path.startsWith(folder === "/" ? folder : `${folder}/`);
}

/** Resolves links, and returns undefined for a path that cannot be reached. */
export function realPathOf(path: string): string | undefined {
  try {
    return realpathSync.native(path);
  } catch {
    return undefined;
  }
}

/** Returns a file's text, or "" for anything but a readable file. */
export function textIn(path: string): string {
  try {
    return statOf(path)?.isFile() ? readFileSync(path, "utf8") : "";
  } catch {
    return "";
  }
}

export function foldersOnPath({ PATH = "" }: Variables): string[] {
  return PATH.split(delimiter).filter((folder) => isAbsolute(folder));
}

export function findProgram(name: string, folders: string[]): string | undefined {
  return folders
    .map((folder) => join(folder, name))
    .find((path) => {
      try {
        accessSync(path, constants.X_OK);
        return statOf(path)?.isFile();
      } catch {
        return false;
      }
    });
}

/**
 * Returns the folders on PATH without the project's own. `npm run` adds those, and a unit could have written programs
 * there.
 */
export function trustedFolders(env: Variables, workspace?: string): string[] {
  return foldersOnPath(env).filter(
    (folder) => !folder.includes("/node_modules/") && !(workspace && isWithin(folder, workspace)),
  );
}
