import { fingerprint } from "../base/json.ts";
import type { Assignment } from "../process/unit.ts";

/**
 * These variables decide which account an agent bills: keys, gateways, cloud profiles and the folders that hold
 * log-ins.
 */
const CHOOSES_ACCOUNT =
  /^HOME$|^(ANTHROPIC|CLAUDE|CODEX|OPENAI|OPENROUTER|OPENCODE|GEMINI|GOOGLE|AWS|AZURE)_(.*_)?(KEY|TOKEN|URL|HOME|DIR|PROFILE|PROJECT|REGION)$/;

/** Names the account and the model that work is sent to, which is what a rate limit applies to. It reveals no key. */
export function accountOf({ engine, choice }: Assignment, env: Record<string, string | undefined>): string {
  if (engine.kind === "llm") return fingerprint([engine.endpoint, choice.model, env[engine.apiKeyVariable ?? ""]]);
  const variables = Object.entries(env).filter(([name]) => CHOOSES_ACCOUNT.test(name));
  return fingerprint([engine.platform, engine.bin, engine.args, choice.model, Object.fromEntries(variables)]);
}
