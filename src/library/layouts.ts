// What the names in a bundle mean. Skills need no rule here: any folder with a SKILL.md is one.
import type { Dirent } from "node:fs";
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
]);

/** What is read under the home folder. The rest of an agent's folder there is its history and its keys. */
export const HOME_FOLDERS: [path: string, Folder][] = [
  [".agents/skills", "skills"],
  [".claude/skills", "skills"],
  [".claude/commands", "commands"],
  [".claude/agents", "agents"],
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
export function isStrayPrivate(entry: Dirent, within: Folder | undefined, way: string): boolean {
  if ((entry.name !== "env" && entry.name !== "secrets") || within === "skills") return false;
  if (!within) return way === "";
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
