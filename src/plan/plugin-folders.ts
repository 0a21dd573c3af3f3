// Claude Code replaces two variables in a plugin's text with folders. Pawl has to do the same, because the agents that
// it starts would not.
import { basename, dirname } from "node:path";

const VARIABLE = /\$(?:\{(CLAUDE_PLUGIN_ROOT|CLAUDE_SKILL_DIR)\}|(CLAUDE_PLUGIN_ROOT|CLAUDE_SKILL_DIR)\b)/g;
const ABOVE_ASSETS = /^(.*)[/\\](?:commands|agents|skills)[/\\]/;

/** A plugin is the folder above its `commands`, `agents` and `skills`, unless that is a tool's own, such as `.claude`. */
function foldersOf(path: string): Record<string, string | undefined> {
  const skill = basename(path).toLowerCase() === "skill.md" ? dirname(path) : undefined;
  const above = ABOVE_ASSETS.exec(path)?.[1] ?? skill;
  return { CLAUDE_SKILL_DIR: skill, CLAUDE_PLUGIN_ROOT: above && !basename(above).startsWith(".") ? above : undefined };
}

/**
 * Replaces the variables in the text of the file at `path`. `unset` lists those that have no value there and were left
 * unchanged.
 */
export function fillPluginFolders(text: string, path: string): { text: string; unset: string[] } {
  const folders = foldersOf(path);
  const unset = new Set<string>();
  const filled = text.replace(VARIABLE, (variable, braced?: string, bare = "") => {
    const folder = folders[braced ?? bare];
    if (folder === undefined) unset.add(variable);
    return folder ?? variable;
  });
  return { text: filled, unset: [...unset] };
}
