// The pinned CLIs, each set up as a user would set it up, but for a scripted model. `npm run test:agents` installs them.
import { symlinkSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import type { AgentEngine } from "../../src/plan/plan.ts";
import type { Reply, Script } from "../support/model-server.ts";
import { type Sandbox, sandbox } from "../support/pawl.ts";
import { serve, unitsFor } from "../units/engines/harness.ts";

export interface Tool {
  name: string;
  input: object;
}

export interface Agent {
  name: string;
  engine: AgentEngine;
  setUp(box: Sandbox, url: string): void;
  write(path: string): Tool;
  read(path: string): Tool;
  run(command: string): Tool;
}

const { resolve } = createRequire(import.meta.url);
const machine = `${process.platform}-${process.arch}`;

const engine = (platform: AgentEngine["platform"], bin: string = platform, args: string[] = []) =>
  ({ kind: "agent", platform, bin, args }) as const;

/** Binaries are taken from the platforms' own packages, which need no install script. */
const install = (box: Sandbox, name: string, file: string) => symlinkSync(resolve(file), join(box.bin, name));

export const claude: Agent = {
  name: "Claude Code",
  engine: engine("claude"),
  setUp(box, url) {
    install(box, "claude", `@anthropic-ai/claude-code-${machine}/claude`);
    Object.assign(box.env, {
      ANTHROPIC_BASE_URL: url,
      ANTHROPIC_API_KEY: "made-up",
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      CLAUDE_CODE_TMPDIR: box.root,
      DISABLE_AUTOUPDATER: "1",
      DISABLE_TELEMETRY: "1",
    });
  },
  write: (file_path) => ({ name: "Write", input: { file_path, content: "written\n" } }),
  read: (file_path) => ({ name: "Read", input: { file_path } }),
  run: (command) => ({ name: "Bash", input: { command } }),
};

export const codex: Agent = {
  name: "Codex",
  engine: engine("codex"),
  setUp(box, url) {
    install(box, "codex", "@openai/codex/bin/codex.js");
    box.env.CODEX_API_KEY = "made-up";
    box.write({
      "../home/.codex/config.toml": `model = "scripted"
model_provider = "scripted"
check_for_update_on_startup = false
allow_login_shell = false
analytics.enabled = false
feedback.enabled = false
features = { plugins = false, apps = false }
model_providers.scripted = { name = "scripted", base_url = "${url}/v1", env_key = "CODEX_API_KEY" }
# The whole sandbox is in the temporary folder.
sandbox_workspace_write.exclude_slash_tmp = true
`,
    });
  },
  write: (path) => codex.run(`apply_patch <<'P'\n*** Begin Patch\n*** Add File: ${path}\n+written\n*** End Patch\nP`),
  read: (path) => codex.run(`cat ${path}`),
  run: (cmd) => ({ name: "exec_command", input: { cmd, yield_time_ms: 30_000 } }),
};

export const opencode: Agent = {
  name: "OpenCode",
  engine: engine("opencode"),
  setUp(box, url) {
    install(box, "opencode", `opencode-${machine}/bin/opencode`);
    for (const part of ["AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD"]) {
      box.env[`OPENCODE_DISABLE_${part}`] = "1";
    }
    box.env.npm_config_offline = "true";
    const scripted = {
      npm: "@ai-sdk/openai-compatible",
      options: { baseURL: `${url}/v1`, apiKey: "made-up" },
      models: { m: { limit: { context: 1_000_000, output: 8000 }, cost: { input: 3, output: 15, cache_read: 1 } } },
    };
    const config = { share: "disabled", model: "scripted/m", enabled_providers: ["scripted"], provider: { scripted } };
    box.write({ "../home/.config/opencode/opencode.json": JSON.stringify(config) });
  },
  write: (filePath) => ({ name: "write", input: { filePath, content: "written\n" } }),
  read: (filePath) => ({ name: "read", input: { filePath } }),
  run: (command) => ({ name: "bash", input: { command, description: "A command" } }),
};

const geminiWith = (general: object) => (box: Sandbox, url: string) => {
  install(box, "gemini", "@google/gemini-cli/bundle/gemini.js");
  Object.assign(box.env, { GEMINI_API_KEY: "made-up", GOOGLE_GEMINI_BASE_URL: url });
  const settings = {
    model: { name: "gemini-2.5-pro" },
    security: { auth: { selectedType: "gemini-api-key" } },
    privacy: { usageStatisticsEnabled: false },
    general: { enableAutoUpdate: false, enableAutoUpdateNotification: false, ...general },
  };
  box.write({ "../home/.gemini/settings.json": JSON.stringify(settings) });
};

export const gemini: Agent = {
  name: "Gemini CLI",
  engine: engine("gemini"),
  setUp: geminiWith({}),
  write: (file_path) => ({ name: "write_file", input: { file_path, content: "written\n" } }),
  read: (file_path) => ({ name: "read_file", input: { file_path } }),
  run: (command) => ({ name: "run_shell_command", input: { command } }),
};

export const acp: Agent = {
  ...gemini,
  name: "Gemini CLI through ACP",
  engine: engine("acp", "gemini", ["--acp"]),
  // The protocol tells nothing of retries, so they are the agent's own affair.
  setUp: geminiWith({ maxAttempts: 1 }),
};

export const calls = (...toolCalls: Tool[]) => ({ toolCalls });

/** A script that leaves a file behind, named for its arguments too. */
export const touch = (name: string) => `#!/bin/sh\ntouch ${name}"$*"\n`;

/** A sandbox with only this agent on its PATH, and units that use it. */
export async function start(agent: Agent, script: Script | Reply[], files = {}, args: string[] = []) {
  const server = await serve(script);
  const box = sandbox({ ...files, "../tmp/.keep": "" });
  box.env.TMPDIR = box.path("../tmp");
  agent.setUp(box, server.url);
  const used = { ...agent.engine, args: [...agent.engine.args, ...args] };
  return { server, engine: used, ...unitsFor(box, used) };
}
