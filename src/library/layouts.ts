// What the names in a bundle mean. Skills need no rule here: any folder with a SKILL.md is one.
import type { Dirent } from "node:fs";
import { asKnowledge } from "./github-workflows.ts";
import { type Folder, isFolder } from "./refs.ts";

/** What a folder is, as far as that decides what its children are. */
export type Layout = "native" | "plugin" | "cursor" | "plain";

/** The agents' own folders, in the order in which they win a name. */
export const AGENT_FOLDERS = new Map<string, Layout>([
  [".pawl", "native"],
  [".agents", "plugin"],
  [".claude", "plugin"],
  [".codex", "plugin"],
  [".opencode", "plugin"],
  [".gemini", "plugin"],
  [".github", "plugin"],
  [".cursor", "cursor"],
  [".windsurf", "plugin"],
]);

/** What is read under the home folder. The rest of an agent's folder there is its history and its keys. */
export const HOME_FOLDERS: [path: string, Folder][] = [
  [".agents/skills", "skills"],
  [".claude/skills", "skills"],
  [".claude/commands", "commands"],
  [".claude/agents", "agents"],
  [".claude/rules", "instructions"],
  [".codex/skills", "skills"],
  [".config/opencode/skills", "skills"],
  [".config/opencode/commands", "commands"],
  [".config/opencode/agents", "agents"],
  [".gemini/skills", "skills"],
  [".copilot/skills", "skills"],
  [".cursor/skills", "skills"],
];
export const HOME_INSTRUCTIONS = [".claude/CLAUDE.md", ".codex/AGENTS.md", ".gemini/GEMINI.md"];

export const INSTRUCTION_FILES = new Set(["AGENTS.md", "CLAUDE.md", "GEMINI.md", "copilot-instructions.md"]);

const NEVER_ENTERED =
  /^(node_modules|__pycache__|__MACOSX|site-packages|\.(git|hg|svn|jj|venv|tox|cache|next|nuxt|turbo|yarn|gradle|terraform|pnpm-store))$/;

/** Folders of tools, and the checkouts in which agents work: both hold only copies of what is elsewhere. */
export function isNeverEntered(name: string, parent: Layout): boolean {
  return NEVER_ENTERED.test(name) || (name === "worktrees" && parent !== "plain");
}

/** The files by which a folder says that it is a cache or a Python environment. */
export const GENERATED_MARKS = new Set(["CACHEDIR.TAG", "pyvenv.cfg"]);

/** Most projects have a `scripts` or an `env`, so those alone do not make a project's top a bundle. */
export function marksBundle(name: string): boolean {
  return isFolder(name) && !["scripts", "tasks", "env", "secrets"].includes(name);
}

/** The folder of refs that a child of this name fills. */
export function folderOf(name: string, parent: Layout): Folder | undefined {
  if (parent === "plain") return undefined;
  if (parent === "native") return isFolder(name) ? name : undefined;
  if (parent === "cursor" && name === "rules") return "instructions";
  // OpenCode also reads these in the singular.
  return (["skills", "commands", "agents"] as const).find((folder) => folder === name || folder === `${name}s`);
}

/** An `env` or a `secrets` that is not the native one, where its files would be read as assets. A skill may have any name. */
export function isStrayPrivate(entry: Dirent, within: Folder | undefined, subpath: string): boolean {
  if ((entry.name !== "env" && entry.name !== "secrets") || within === "skills") return false;
  if (!within) return subpath === "";
  return entry.isSymbolicLink() || (entry.name === "secrets" && (within === "scripts" || within === "knowledge"));
}

export const MARKDOWN = /\.(md|mdc|markdown)$/i;

export const ENV_FILE = /\.env$/i;

const ENDINGS: Partial<Record<Folder, RegExp>> = {
  scripts: /$/,
  secrets: /$/,
  env: /\.env$/,
  tasks: /\.ya?ml$/i,
  knowledge: /\.(md|markdown|txt)$/i,
};

/** The name that a file in such a folder has in a ref, unless it is no asset. */
export function nameIn(folder: Folder, file: string): string | undefined {
  const ending = ENDINGS[folder] ?? MARKDOWN;
  if (folder === "skills" || file.startsWith(".") || file.endsWith("~") || !ending.test(file)) return undefined;
  if (folder === "scripts" && ENV_FILE.test(file)) return undefined;
  return folder !== "knowledge" && file.toLowerCase() === "readme.md" ? undefined : file.replace(ending, "");
}

export function isSkillFile(name: string): boolean {
  return name.length === 8 && name.toLowerCase() === "skill.md";
}

/** Folders of prompts and rules, and the folder of refs that the Markdown in each fills. */
const PROMPT_FOLDERS = new Map<string, Folder>([
  ["rules", "instructions"],
  ["instructions", "instructions"],
  [".clinerules", "instructions"],
  ["prompts", "commands"],
  ["chatmodes", "agents"],
  ["agents", "agents"],
]);

/** `isForAgents` says that the folder lies where agents look. A hidden one's name tells that by itself. */
export function promptFolderOf(name: string, isForAgents: boolean): Folder | undefined {
  return isForAgents || name.startsWith(".") ? PROMPT_FOLDERS.get(name) : undefined;
}

/** The endings by which a file says what it is, wherever it lies. */
const TYPE_ENDINGS: [RegExp, Folder][] = [
  [/\.(agent|chatmode)\.md$/i, "agents"],
  [/\.prompt\.md$/i, "commands"],
  [/\.(instructions\.md|mdc)$/i, "instructions"],
];
const GITHUB_WORKFLOWS = /(^|\/)\.github\/workflows\/$/;
const RULES_FILE = /^\.(cursor|windsurf|cline)rules$/;

/**
 * The id of a rule, a prompt, an agent or a workflow of GitHub's that lies outside the folders of assets. `subpath` leads to its folder, and `within`
 * is what plain Markdown there is.
 */
export function looseIdOf(subpath: string, file: string, within: Folder | undefined): string | undefined {
  const workflow = GITHUB_WORKFLOWS.test(subpath) && nameIn("workflows", file);
  if (workflow) return asKnowledge(`workflows/${workflow}`);
  const [ending, folder = within] = TYPE_ENDINGS.find(([pattern]) => pattern.test(file)) ?? [];
  const names = subpath.split("/");
  const below = names.slice(names.findLastIndex((name) => PROMPT_FOLDERS.has(name) || AGENT_FOLDERS.has(name)) + 1);
  if (RULES_FILE.test(file)) return `instructions/${below.join("/")}${file.slice(1)}`;
  const name = folder && nameIn(folder, file);
  return name ? `${folder}/${below.join("/")}${ending ? file.replace(ending, "") : name}` : undefined;
}

const TYPE_SUFFIX = /^((?:[\w.-]+\/\/)?(?:agents|commands|instructions)\/.+)\.(?:agent|chatmode|prompt|instructions)$/i;

/** Copilot repeats a file's type in its name, as in `agents/debug.agent.md`. This takes that off an id or a ref. */
export function withoutTypeSuffix(id: string): string {
  return id.replace(TYPE_SUFFIX, "$1");
}
