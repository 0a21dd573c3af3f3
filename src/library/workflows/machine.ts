import { readFileSync } from "node:fs";
import { join } from "node:path";
import { sha256 } from "../../base/json.ts";
import type { Machine } from "../../plan/compile/engines.ts";
import type { Config } from "../../plan/config.ts";
import { type Caller, isInstalled } from "../../project/files.ts";
import { projectRoot } from "../../project/home.ts";
import { lackOfSandbox } from "../../sandbox/availability.ts";
import { isWithin, orUndefined, realPathOf, resolved } from "../disk.ts";

const INSTRUCTION_FILES = ["AGENTS.md", "CLAUDE.md", "GEMINI.md"];
const MAX_INSTRUCTIONS_LENGTH = 32_768;

/**
 * One instruction file is often a link to another, so duplicates are dropped. A link that leads out of the project is
 * not followed.
 */
function instructionsIn(project: string): string | undefined {
  const paths = INSTRUCTION_FILES.flatMap((name) => realPathOf(join(project, name)) ?? []);
  const texts = paths
    .filter((path) => isWithin(path, resolved(project)))
    .map((path) => orUndefined(() => readFileSync(path, "utf8").trim()));
  return [...new Set(texts)].filter(Boolean).join("\n\n").slice(0, MAX_INSTRUCTIONS_LENGTH) || undefined;
}

/** Describes this machine to the compiler. */
export function machineOf({ cwd, env }: Caller, config: Config): Machine {
  return {
    config,
    isInstalled: (program) => isInstalled(program, env),
    isSet: (variable) => Boolean(env[variable]),
    lackOfSandbox: () => lackOfSandbox(env, projectRoot(cwd)),
    projectInstructions: () => instructionsIn(projectRoot(cwd)),
    digestOf: (module) => orUndefined(() => sha256(readFileSync(module, "utf8"))),
  };
}
