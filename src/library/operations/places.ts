import { homedir } from "node:os";
import type { Caller } from "../../project/files.ts";
import { homeFolders, projectRoot } from "../../project/home.ts";
import type { Places } from "../bundles.ts";

export function placesOf({ cwd, env }: Caller): Places {
  return { project: projectRoot(cwd), ...homeFolders(env), home: env.HOME || homedir() };
}
