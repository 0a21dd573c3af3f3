import { homedir } from "node:os";
import type { Places } from "../../library/bundles.ts";
import { homeFolders, projectRoot } from "../home.ts";
import type { Caller } from "../sources/files.ts";

export function placesOf({ cwd, env }: Caller): Places {
  return { project: projectRoot(cwd), ...homeFolders(env), home: env.HOME || homedir() };
}
