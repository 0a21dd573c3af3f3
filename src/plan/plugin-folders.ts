// Claude Code replaces two variables in a plugin's text with folders. No agent that Pawl starts would.
import { basename, dirname } from "node:path";

const VARIABLE = /\$(?:\{(CLAUDE_PLUGIN_ROOT|CLAUDE_SKILL_DIR)\}|(CLAUDE_PLUGIN_ROOT|CLAUDE_SKILL_DIR)\b)/g;
const ABOVE_ASSETS = /^(.*)[/\\](?:commands|agents|skills)[/\\]/;

/** A plugin is the folder above its `commands`, `agents` and `skills`, unless that is a tool's own, such as `.claude`. */
function foldersOf(path: string): Record<string, string | undefined> {
  const skill = basename(path).toLowerCase() === "skill.md" ? dirname(path) : undefined;
  const above = ABOVE_ASSETS.exec(path)?.[1] ?? skill;
  return { CLAUDE_SKILL_DIR: skill, CLAUDE_PLUGIN_ROOT: above && !basename(above).startsWith(".") ? above : undefined };
}

/** Fills in the text of the file at `path`. `unset` has the variables that mean nothing there, and were left as they are. */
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
