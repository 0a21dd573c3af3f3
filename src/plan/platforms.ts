/** The agents that need no configuration, in the order in which they are looked for on `PATH`. */
export const AGENTS = ["claude", "codex", "opencode", "gemini"] as const;
export const PLATFORMS = [...AGENTS, "acp"] as const;

/** The keys that an agent prefers to its log-in when it runs headless. The other agents prefer the log-in. */
export const BILLED_KEYS: Partial<Record<(typeof PLATFORMS)[number], string[]>> = {
  claude: ["ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY"],
  codex: ["CODEX_API_KEY"],
};

/** Those that test/agents pins. */
export const TESTED_VERSIONS: Record<(typeof AGENTS)[number], string> = {
  claude: "2.1.358",
  codex: "0.177.4",
  opencode: "1.19.5",
  gemini: "0.72.0",
};

/** The OpenAI-compatible servers that read some settings in a form of their own. */
export const DIALECTS = ["azure", "groq", "ollama", "gemini", "openrouter", "deepseek", "zai"] as const;
