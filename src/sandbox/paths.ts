import { accessSync, constants, readFileSync, realpathSync } from "node:fs";
import { delimiter, isAbsolute, join } from "node:path";
import { statOf } from "../base/files.ts";

export type Variables = Record<string, string | undefined>;

export function isWithin(path: string, folder: string): boolean {
  return path === folder || path.startsWith(folder === "/" ? folder : `${folder}/`);
}

/** Nothing for a path that cannot be reached. */
export function realPathOf(path: string): string | undefined {
  try {
    return realpathSync.native(path);
  } catch {
    return undefined;
  }
}

/** Empty for anything but a file that can be read. */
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

/** `npm run` puts a project's own programs on PATH, and a unit could have written those. */
export function trustedFolders(env: Variables, workspace?: string): string[] {
  return foldersOnPath(env).filter(
    (folder) => !folder.includes("/node_modules/") && !(workspace && isWithin(folder, workspace)),
  );
}
