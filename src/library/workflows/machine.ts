import { readFileSync } from "node:fs";
import { sha256 } from "../../base/json.ts";
import type { Machine } from "../../plan/compile/engines.ts";
import type { Config } from "../../plan/config.ts";
import { type Caller, isInstalled } from "../../project/files.ts";
import { orNothing } from "../disk.ts";

/** What the compiler may ask of the machine on which a plan is frozen. */
export function machineOf({ env }: Caller, config: Config): Machine {
  return {
    config,
    isInstalled: (program) => isInstalled(program, env),
    isSet: (variable) => Boolean(env[variable]),
    digestOf: (module) => orNothing(() => sha256(readFileSync(module, "utf8"))),
  };
}
