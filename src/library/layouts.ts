// Defines what the file and folder names in a bundle mean. Skills need no rule here: any folder with a SKILL.md is one.
import type { Dirent } from "node:fs";
import { asKnowledge } from "./github-workflows.ts";
import { type Folder, isFolder } from "./refs.ts";

/** A folder's layout decides how the names of its children are interpreted. */
export type Layout = "native" | "plugin" | "cursor" | "plain";

/** The agents' own folders. If two have an asset of the same name, the earlier one gets that name. */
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

/**
 * The only folders that are read under the home folder. The rest of an agent's folder there holds its history and its
 * keys.
 */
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

/** Tools' folders and agents' worktrees are skipped, because they hold only copies of what is elsewhere. */
export function isNeverEntered(name: string, parent: Layout): boolean {
  return NEVER_ENTERED.test(name) || (name === "worktrees" && parent !== "plain");
}

/** These files mark a folder as a cache or a Python environment. */
export const GENERATED_MARKS = new Set(["CACHEDIR.TAG", "pyvenv.cfg"]);

/**
 * Returns whether a folder of this name makes a project's root a bundle. `scripts`, `env` and the like do not, because
 * most projects have them.
 */
export function marksBundle(name: string): boolean {
  return isFolder(name) && !["scripts", "tasks", "env", "secrets"].includes(name);
}

/** Returns the folder of refs that a child of this name fills. */
export function folderOf(name: string, parent: Layout): Folder | undefined {
  if (parent === "plain") return undefined;
  if (parent === "native") return isFolder(name) ? name : undefined;
  if (parent === "cursor" && name === "rules") return "instructions";
  // OpenCode also reads these in the singular.
  return (["skills", "commands", "agents"] as const).find((folder) => folder === name || folder === `${name}s`);
}

/**
 * Detects an `env` or `secrets` folder outside its native place, where its files would be read as assets. A skill may
 * have either name.
 */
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

/** Returns the name that a file in this folder has in a ref, or undefined if the file is not an asset. */
export function nameIn(folder: Folder, file: string): string | undefined {
  const ending = ENDINGS[folder] ?? MARKDOWN;
  if (folder === "skills" || file.startsWith(".") || file.endsWith("~") || !ending.test(file)) return undefined;
  if (folder === "scripts" && ENV_FILE.test(file)) return undefined;
  return folder !== "knowledge" && file.toLowerCase() === "readme.md" ? undefined : file.replace(ending, "");
}

export function isSkillFile(name: string): boolean {
  return name.length === 8 && name.toLowerCase() === "skill.md";
}

/** Maps each folder of prompts or rules to the folder that its Markdown files have in a ref. */
const PROMPT_FOLDERS = new Map<string, Folder>([
  ["rules", "instructions"],
  ["instructions", "instructions"],
  [".clinerules", "instructions"],
  ["prompts", "commands"],
  ["chatmodes", "agents"],
  ["agents", "agents"],
]);

/** `isForAgents` means that the folder is where agents look. A hidden folder always counts as such. */
export function promptFolderOf(name: string, isForAgents: boolean): Folder | undefined {
  return isForAgents || name.startsWith(".") ? PROMPT_FOLDERS.get(name) : undefined;
}

/** These endings give a file's type, whichever folder it is in. */
const TYPE_ENDINGS: [RegExp, Folder][] = [
  [/\.(agent|chatmode)\.md$/i, "agents"],
  [/\.prompt\.md$/i, "commands"],
  [/\.(instructions\.md|mdc)$/i, "instructions"],
];
const GITHUB_WORKFLOWS = /(^|\/)\.github\/workflows\/$/;
const RULES_FILE = /^\.(cursor|windsurf|cline)rules$/;

/**
 * Returns the id of a rule, a prompt, an agent or a GitHub workflow that is outside the asset folders. `subpath` is the
 * path of its folder, and `within` is the type of plain Markdown files there.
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
