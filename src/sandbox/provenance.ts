// The sandbox allows the registries and gateways that a project's settings name. A unit could widen the next sandbox by
// editing those files, so each text that a sandbox leaves in one is marked, and marked texts are ignored.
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

/**
 * Returns the git checkout that holds the folder, or else the folder. The search stops below HOME, so that a repository
 * of dotfiles does not make all of HOME writable.
 */
export function workspaceOf(folder: string, home: string): string {
  for (let top = folder; top !== home && dirname(top) !== top; top = dirname(top))
    if (existsSync(join(top, ".git"))) return top;
  return folder;
}

function textsOf(names: string[], folder: string, home: string): string[] {
  const folders = new Set([workspaceOf(folder, home), folder]);
  return [...folders].flatMap((each) => names.map((name) => textIn(join(each, name)))).filter(Boolean);
}

/** A mark depends only on the text and not on its path, so that it still applies after a worktree's file has landed. */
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
