import { mkdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { replaceFile } from "../../base/files.ts";
import { isObject } from "../../base/json.ts";
import { onlyReads } from "../conversation.ts";
import { fields, parsed } from "../lenient-json.ts";
import type { Adapter, AgentTask } from "./adapter.ts";
import { option, withoutOptions } from "./args.ts";
import { opencodeEvents } from "./opencode-events.ts";
import { opencodeNeeds } from "./opencode-needs.ts";
import { PLUGIN } from "./opencode-plugin.ts";
import { type Project, readProject } from "./opencode-project.ts";

const READER = "pawl-readonly";
const READ_ONLY = { "*": "deny", read: "allow", grep: "allow", glob: "allow", list: "allow" };
const EVERYTHING = Object.fromEntries(
  ["edit", "bash", "external_directory", "webfetch", "websearch"].map((tool) => [tool, "allow"]),
);
/**
 * An agent that could edit these files could give itself more permissions. OpenCode may name them from any folder
 * above.
 */
const GUARDED = [".git/*", ".opencode/*", "opencode.json*"].flatMap((path) => [path, `*/${path}`]);

// With any plugin, OpenCode waits for an npm install at its start. Offline, npm's retries make that take a minute.
const QUICK_INSTALL = { npm_config_fetch_retries: "0", npm_config_fetch_timeout: "15000" };

export const opencode: Adapter = {
  title: "OpenCode",
  enforcesListed: true,
  signIn: { how: "run `opencode auth login`", variables: [] },
  retries: 3,
  uses: (setting) => setting === "reasoning_effort",
  owns: (line) => "type" in line && "sessionID" in line,
  events: opencodeEvents,
  needs: opencodeNeeds,
  // Copies of OpenCode that start together race to set up its database.
  stderr: (line) => (/database is locked|^Failed query:/.test(line) ? [{ type: "collision" }] : []),

  refusal(task) {
    if (!isObject(userConfig(task))) return "Pawl adds to $OPENCODE_CONFIG_CONTENT, so it must be plain JSON.";
    const path = onlyReads(task.role) ? readProject(task.cwd).unreadable : undefined;
    return path && `OpenCode takes its model from ${path}, which is not JSON.`;
  },

  interactive: (session) => ["--session", session],

  launch(task) {
    const { engine, role, model, settings, prompt, session, cwd, env } = task;
    const project = onlyReads(role) ? readProject(cwd) : undefined;
    // One of OpenCode's plugin loaders ignores OPENCODE_DISABLE_PROJECT_CONFIG and `--pure`, so it is started in
    // another folder.
    const apart = project?.hasPlugins ? emptyFolder(task) : undefined;
    const argv = [
      ...[engine.bin, "run"],
      ...(onlyReads(role)
        ? [...withoutOptions(engine.args, ["--agent", "--auto", "--pure"]), "--agent", READER]
        : engine.args),
      // Without `--title` OpenCode pays a model to write one, and without `--dir` a continued conversation may hang.
      ...["--format", "json", "--title", "Pawl", "--dir", apart ?? cwd],
      ...option("--model", model),
      ...option("--variant", settings.reasoning_effort),
      ...option("--session", session),
    ];
    const lent = Object.entries(QUICK_INSTALL).filter(([name]) => !(name in env));
    const own = {
      ...Object.fromEntries(lent),
      PAWL_LENT: lent.map(([name]) => name).join(" "),
      OPENCODE_CONFIG_CONTENT: configFor(task, project),
      ...(project && { OPENCODE_DISABLE_PROJECT_CONFIG: "1", PAWL_READONLY: "1" }),
      ...(role.kind === "judge" && { OPENCODE_DISABLE_AUTOCOMPACT: "1" }),
    };
    const where = apart ? `The work is in the folder ${cwd}. Give each tool an absolute path in it.\n\n` : "";
    return { argv, env: { ...env, ...own }, stdin: where + prompt, folders: apart ? [apart] : [] };
  },
};

/** Creates an empty repository, so that OpenCode's search for plugins stops there. */
function emptyFolder({ keep }: AgentTask): string {
  const folder = join(dirname(keep("pawl.mjs", PLUGIN)), READER);
  for (const part of ["objects", "refs"]) mkdirSync(join(folder, ".git", part), { recursive: true });
  replaceFile(join(folder, ".git", "HEAD"), "ref: refs/heads/main\n", { mode: 0o600 });
  return folder;
}

function userConfig({ env }: AgentTask): unknown {
  return parsed(env.OPENCODE_CONFIG_CONTENT || "{}");
}

/** The last rule that matches wins, and an agent's rules come after all others. */
function configFor(task: AgentTask, project: Project | undefined): string {
  const { role, keep, cwd, permissions: mode, folders } = task;
  const config = { ...project?.models, ...fields(userConfig(task)) };
  const permission = {
    ...READ_ONLY,
    ...(role.kind === "unit" && mode === "sandbox" && { bash: "allow" }),
    external_directory:
      mode === "sandbox" ? "allow" : Object.fromEntries(below([cwd, ...folders.read, ...folders.write], "allow")),
  };
  const rights = onlyReads(role)
    ? { agent: { ...fields(config.agent), [READER]: { mode: "primary", permission } } }
    : {
        permission: {
          ...fields(config.permission),
          ...(mode === "listed" ? listedRules(role.allow, task) : EVERYTHING),
        },
      };
  return JSON.stringify({
    ...config,
    ...rights,
    ...(mode === "sandbox" && { snapshot: false }),
    plugin: [config.plugin ?? [], pathToFileURL(keep("pawl.mjs", PLUGIN)).href].flat(),
    // Without this setting, the first refused tool ends OpenCode's work with no answer.
    experimental: { ...fields(config.experimental), continue_loop_on_deny: true },
  });
}

function below(folders: string[], action: "allow" | "deny"): string[][] {
  return folders.map((folder) => [join(folder, "*"), action]);
}

function listedRules(allow: string[], { tools, folders, cwd }: AgentTask): object {
  const web = tools.includes("web") ? "allow" : "deny";
  const servers = tools.flatMap((tool) => (tool === "web" ? [] : [[`${tool.slice("mcp:".length)}_*`, "allow"]]));
  // OpenCode matches an edited file by its path relative to the repository's root.
  const skills = folders.read
    .filter((folder) => !folder.startsWith(`${cwd}/`))
    .map((folder) => [`*../*${basename(folder)}/*`, "deny"]);
  return {
    edit: Object.fromEntries([["*", "allow"], ...GUARDED.map((path) => [path, "deny"]), ...skills]),
    bash: Object.fromEntries([["*", "deny"], ...allow.map((command) => [`${command} *`, "allow"])]),
    external_directory: Object.fromEntries([["*", "deny"], ...below([...folders.read, ...folders.write], "allow")]),
    webfetch: web,
    websearch: web,
    ...Object.fromEntries(servers),
  };
}
