/** The agents that need no configuration, in the order in which they are looked for on `PATH`. */
export const AGENTS = ["claude", "codex", "opencode", "gemini"] as const;
export const PLATFORMS = [...AGENTS, "acp"] as const;
