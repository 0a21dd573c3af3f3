import { homedir } from "node:os";
import type { Caller } from "../../project/files.ts";
import { homeFolders, projectRoot } from "../../project/home.ts";
import type { Roots } from "../bundles.ts";

export function rootsOf({ cwd, env }: Caller): Roots {
  return { project: projectRoot(cwd), ...homeFolders(env), home: env.HOME || homedir() };
}
