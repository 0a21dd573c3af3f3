// Works out the commands, tools and folders that an agent is allowed.
import { join } from "node:path";
import { commandOf, isPlainCommand } from "../../plan/command-text.ts";
import type { EngineRequest, PromptRequest } from "../../process/unit.ts";
import { onlyReads, type Role } from "../conversation.ts";
import type { Adapter, AgentTask } from "./adapter.ts";

/** A command with one of these characters cannot be written as an agent's allow rule. */
const SHELL_SYNTAX = /[;&|<>`$]/;
const INTERPRETERS: Record<string, string[]> = {
  sh: ["sh", "bash"],
  py: ["python3", "python"],
  js: ["node"],
  mjs: ["node"],
};

/** Returns the reason why this agent cannot be held to the task's permissions, if there is one. */
export function permissionProblem(
  { title, enforcesListed }: Adapter,
  { role, permissions }: AgentTask,
): string | undefined {
  if (permissions === "listed" && !enforcesListed) {
    const otherwise = onlyReads(role) ? "use another engine" : "set `permissions: full`";
    return `${title} cannot restrict its own tools, and is not in the sandbox. Run it in the sandbox (see \`pawl doctor\`), or ${otherwise}. Then use \`pawl rerun\`.`;
  }
  const unfit = role.kind === "unit" ? role.allow.find((entry) => !isPlainCommand(entry)) : undefined;
  const rule = "Write how the command starts, with no ( ) * or \\ in it: any arguments may follow.";
  return unfit === undefined ? undefined : `${title} cannot be allowed ${JSON.stringify(unfit)}. ${rule}`;
}

/** Returns the commands that run the scripts of the attached skills. */
function skillCommands({ skillFiles = [] }: EngineRequest): string[] {
  return skillFiles.flatMap(({ folder, names }) =>
    names.flatMap((name) => {
      const [path, extension = ""] = [join(folder, name), /\.(\w+)$/.exec(name)?.[1]];
      const interpreters = Object.hasOwn(INTERPRETERS, extension) ? INTERPRETERS[extension] : undefined;
      return interpreters || extension === "" ? [path, ...(interpreters ?? []).map((each) => `${each} ${path}`)] : [];
    }),
  );
}

export function permissionsOf(
  request: EngineRequest & Pick<PromptRequest, "checks">,
  role: Role,
  env: Record<string, string>,
): Pick<AgentTask, "role" | "permissions" | "tools" | "folders"> {
  const { sandbox, isUnrestricted, tools = [], skillFiles = [], checks } = request;
  const ofChecks = [checks?.command, checks?.until].flatMap((command) => command?.split(/\s*(?:&&|\n)\s*/) ?? []);
  const implied = [...ofChecks, ...skillCommands(request)].filter(
    (each) => isPlainCommand(each) && !SHELL_SYNTAX.test(each),
  );
  return {
    role: role.kind === "unit" ? { ...role, allow: [...new Set([...role.allow.map(commandOf), ...implied])] } : role,
    permissions: sandbox ? "sandbox" : isUnrestricted ? "full" : "listed",
    tools,
    folders: { read: skillFiles.map(({ folder }) => folder), write: env.PAWL_ARTIFACTS ? [env.PAWL_ARTIFACTS] : [] },
  };
}
