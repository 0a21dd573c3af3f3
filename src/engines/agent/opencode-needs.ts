import { join } from "node:path";
import { configFolderOf, homeOf } from "../../sandbox/credentials.ts";
import type { Needs } from "../../sandbox/needs.ts";
import { textIn } from "../../sandbox/paths.ts";
import { projectSettings } from "../../sandbox/provenance.ts";
import type { AgentTask } from "./adapter.ts";
import { AWS, AZURE, GOOGLE_CLOUD, withClouds } from "./clouds.ts";

/** The providers that OpenCode knows without settings, each with the prefix of its variables and its hosts. */
const PROVIDERS: Record<string, [variables: string, ...hosts: string[]]> = {
  anthropic: ["ANTHROPIC_", "api.anthropic.com", "console.anthropic.com"],
  openai: ["OPENAI_", "api.openai.com", "auth.openai.com", "chatgpt.com"],
  google: ["GEMINI_|GOOGLE_(GENERATIVE_AI_)?API_KEY", "generativelanguage.googleapis.com"],
  openrouter: ["OPENROUTER_", "openrouter.ai"],
  "github-copilot": ["COPILOT_", "*.githubcopilot.com", "api.github.com"],
  groq: ["GROQ_", "api.groq.com"],
  mistral: ["MISTRAL_", "api.mistral.ai"],
  deepseek: ["DEEPSEEK_", "api.deepseek.com"],
  xai: ["XAI_", "api.x.ai"],
  togetherai: ["TOGETHER_", "api.together.xyz"],
  "fireworks-ai": ["FIREWORKS_", "api.fireworks.ai"],
  cerebras: ["CEREBRAS_", "api.cerebras.ai"],
  moonshotai: ["MOONSHOT_", "api.moonshot.ai"],
  zai: ["ZHIPU_", "api.z.ai"],
};
const CLOUDS = { "amazon-bedrock": AWS, "google-vertex": GOOGLE_CLOUD, azure: AZURE };
const MODEL = /"(?:small_)?model"\s*:\s*"([^"/]+)\//g;

export function opencodeNeeds({ model, env, cwd, state }: AgentTask): Needs {
  const config = join(configFolderOf(env), "opencode");
  const data = join(env.XDG_DATA_HOME || join(homeOf(env), ".local/share"), "opencode");
  const files = [
    ...["config.json", "opencode.json", "opencode.jsonc"].map((name) => join(config, name)),
    env.OPENCODE_CONFIG ?? "",
  ];
  const settings = [...files.map(textIn), ...projectSettings("opencode", cwd, state, env)];
  const inSettings = [...settings, env.OPENCODE_CONFIG_CONTENT ?? ""].flatMap((text) =>
    Array.from(text.matchAll(MODEL), ([, id]) => id),
  );
  const named = [...(model ? [model.split("/")[0]] : []), ...inSettings];
  // When no model is named, OpenCode uses any provider for which it has a key.
  const providers = Object.entries(PROVIDERS).flatMap(([id, provider]) =>
    named.length === 0 || named.includes(id) ? [provider] : [],
  );
  const needs: Needs = {
    hosts: ["opencode.ai", "*.opencode.ai", "models.dev", ...providers.flatMap(([, ...hosts]) => hosts)],
    variables: new RegExp(`^(${["OPENCODE_", ...providers.map(([variables]) => variables)].join("|")})`),
    settings,
    homes: [
      { path: config, state: [] },
      {
        path: join(env.XDG_STATE_HOME || join(homeOf(env), ".local/state"), "opencode"),
        state: [],
        scratch: ["locks"],
      },
    ],
    write: [data],
    // Outside the sandbox, OpenCode runs programs from `bin` and runs git in `snapshot`.
    protect: [join(data, "bin"), join(data, "snapshot")],
  };
  return withClouds(
    needs,
    Object.entries(CLOUDS).flatMap(([id, cloud]) => (named.includes(id) ? cloud : [])),
    env,
  );
}
