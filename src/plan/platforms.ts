/** The agents that need no configuration, in the order in which they are looked for on `PATH`. */
export const AGENTS = ["claude", "codex", "opencode", "gemini"] as const;
/** The kinds of agent that Pawl can start without a plugin. */
export const PLATFORMS = [...AGENTS, "acp"] as const;

/** The kind of agent that an engine starts. */
export type Platform = (typeof PLATFORMS)[number] | "plugin";

/** What is known of an agent before a run. The registry in `engines` holds how it is run. */
interface Traits {
  /** The version that test/agents pins. */
  testedVersion?: string;
  /** OpenTelemetry's name for the provider of its models. This is unset if the agent works with any provider. */
  provider?: string;
  /** The API key variables that the agent uses instead of its log-in when it runs headless. */
  billedKeys?: string[];
  reportsCost?: true;
  /** The arguments by which a user chooses its permissions. */
  modeOptions: string[];
  /** Whether the agent can enforce the commands in `allow`, and accept the `tools` of a `listed` unit. */
  lists: { commands: boolean; tools: boolean };
}

export const TRAITS: Record<Platform, Traits> = {
  claude: {
    testedVersion: "2.1.358",
    provider: "anthropic",
    billedKeys: ["ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY"],
    reportsCost: true,
    modeOptions: ["--permission-mode", "--dangerously-skip-permissions"],
    lists: { commands: true, tools: true },
  },
  codex: {
    testedVersion: "0.177.4",
    provider: "openai",
    billedKeys: ["CODEX_API_KEY"],
    modeOptions: ["-s", "--sandbox", "--approve-for-me", "--dangerously-bypass-approvals-and-sandbox", "--yolo"],
    lists: { commands: false, tools: false },
  },
  opencode: {
    testedVersion: "1.19.5",
    reportsCost: true,
    modeOptions: ["--auto"],
    lists: { commands: true, tools: true },
  },
  gemini: {
    testedVersion: "0.72.0",
    provider: "gcp.gemini",
    modeOptions: ["--approval-mode", "--yolo", "-y"],
    lists: { commands: true, tools: true },
  },
  acp: { modeOptions: [], lists: { commands: true, tools: false } },
  plugin: { modeOptions: [], lists: { commands: true, tools: true } },
};

/** The OpenAI-compatible servers that read some settings in a form of their own. */
export const DIALECTS = ["azure", "groq", "ollama", "gemini", "openrouter", "deepseek", "zai"] as const;
