// Where Claude Code keeps its settings and its state, and which of a project's settings choose its provider.
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { replaceFile } from "../../base/files.ts";
import { sha256 } from "../../base/json.ts";
import { homeOf } from "../../sandbox/credentials.ts";
import type { Needs } from "../../sandbox/needs.ts";
import { textIn } from "../../sandbox/paths.ts";
import { projectSettings } from "../../sandbox/provenance.ts";
import { onlyReads } from "../conversation.ts";
import { type Fields, fields, parsed } from "../lenient-json.ts";
import type { AgentTask } from "./adapter.ts";
import { AWS, AZURE, GOOGLE_CLOUD, withClouds } from "./clouds.ts";

const HOSTS = ["api.anthropic.com", "platform.claude.com", "console.anthropic.com", "claude.ai"];
const MANAGED = ["/etc/claude-code", "/Library/Application Support/ClaudeCode"];
const CHOOSES_PROVIDER =
  /^(ANTHROPIC_|CLAUDE_CODE_(USE|SKIP)_|AWS_(REGION|PROFILE|BEARER_TOKEN_BEDROCK)$|CLOUD_ML_REGION$)/;
const SCRATCH =
  "backups cache debug file-history ide paste-cache plans session-env sessions shell-snapshots statsig tasks telemetry todos";

function folderOf(env: AgentTask["env"]): string {
  return env.CLAUDE_CONFIG_DIR || join(homeOf(env), ".claude");
}

function variablesIn(texts: string[]): Fields {
  return Object.assign({}, ...texts.map((text) => fields(fields(parsed(text)).env)));
}

export function claudeNeeds({ env, cwd, state }: AgentTask): Needs {
  const [path, home] = [folderOf(env), homeOf(env)];
  const files = [join(path, "settings.json"), ...MANAGED.map((folder) => join(folder, "managed-settings.json"))];
  const settings = [...files.map(textIn), ...projectSettings("claude", cwd, state, env)];
  const isOn = (name: string): boolean =>
    /^(1|true)$/i.test(String({ ...env, ...variablesIn(settings) }[`CLAUDE_CODE_USE_${name}`]));
  const clouds = Object.entries({ BEDROCK: AWS, VERTEX: GOOGLE_CLOUD, FOUNDRY: AZURE }).flatMap(([name, cloud]) =>
    isOn(name) ? cloud : [],
  );
  // Claude Code rewrites ~/.claude.json at each start, and that file names MCP servers, so it is given a private copy.
  const isMoved = process.platform === "linux";
  const seeds: Record<string, string> = env.CLAUDE_CONFIG_DIR ? {} : { ".claude.json": join(home, ".claude.json") };
  const needs: Needs = {
    hosts: HOSTS,
    variables: /^(ANTHROPIC|CLAUDE)_/,
    settings,
    homes: [{ path, state: ["projects/", ".credentials.json"], scratch: SCRATCH.split(" "), seeds }],
    read: [join(home, "Library/Keychains")],
    env: isMoved ? { CLAUDE_CONFIG_DIR: path, CLAUDE_CODE_TMPDIR: "/tmp" } : {},
  };
  return withClouds(needs, clouds, env);
}

/**
 * Returns the value for `--settings`. An agent that loads nothing from the project must still use the project's
 * provider.
 */
export function extraSettings({ role, permissions, env, cwd, state }: AgentTask): string | undefined {
  const ofProject = onlyReads(role) ? Object.entries(variablesIn(projectSettings("claude", cwd, state, env))) : [];
  const provider = ofProject.filter(([name]) => CHOOSES_PROVIDER.test(name));
  const sandbox = permissions === "listed" ? undefined : { enabled: false };
  if (provider.length === 0) return sandbox && JSON.stringify({ sandbox });
  // The provider's variables may hold a key, which must be neither on a command line nor in Pawl's state.
  const text = JSON.stringify({ sandbox, env: Object.fromEntries(provider) });
  const folder = join(folderOf(env), "pawl");
  const path = join(folder, `${sha256(cwd).slice(0, 20)}.json`);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  replaceFile(path, text, { mode: 0o600 });
  return path;
}
