// A project's settings may name a registry or a gateway, which the sandbox then reaches. A unit could widen the next
// sandbox by writing such a file, so each text that a sandbox leaves in one is marked, and is never taken.
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { sha256 } from "../base/json.ts";
import { homeOf } from "./credentials.ts";
import { textIn, type Variables } from "./paths.ts";

const PROJECT_SETTINGS = {
  registries: [".npmrc", ".yarnrc.yml"],
  claude: [".claude/settings.json", ".claude/settings.local.json"],
  opencode: ["opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"],
};

export type SettingsKind = keyof typeof PROJECT_SETTINGS;

/** The checkout that holds a folder, or else the folder. A repository of dotfiles does not make all of HOME writable. */
export function workspaceOf(folder: string, home: string): string {
  for (let top = folder; top !== home && dirname(top) !== top; top = dirname(top))
    if (existsSync(join(top, ".git"))) return top;
  return folder;
}

function textsOf(names: string[], folder: string, home: string): string[] {
  const folders = new Set([workspaceOf(folder, home), folder]);
  return [...folders].flatMap((each) => names.map((name) => textIn(join(each, name)))).filter(Boolean);
}

/** By the text alone, so that the mark holds when a worktree's file lands. */
function markOf(state: string, digest: string): string {
  return join(state, "sandbox", "written", digest);
}

/** The texts of a project's settings that no sandbox wrote, the nearest last. */
export function projectSettings(kind: SettingsKind, folder: string, state: string, env: Variables): string[] {
  return textsOf(PROJECT_SETTINGS[kind], folder, homeOf(env)).filter(
    (text) => !existsSync(markOf(state, sha256(text))),
  );
}

export function digestSettings(folder: string, home: string): string[] {
  return textsOf(Object.values(PROJECT_SETTINGS).flat(), folder, home).map((text) => sha256(text));
}

export function markWritten(state: string, digests: string[]): void {
  for (const digest of digests) {
    mkdirSync(dirname(markOf(state, digest)), { recursive: true, mode: 0o700 });
    writeFileSync(markOf(state, digest), "");
  }
}
