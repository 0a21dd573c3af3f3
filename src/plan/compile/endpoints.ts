import { ENDPOINTS, type ModelEngineConfig } from "../config.ts";
import type { ModelEngine } from "../plan.ts";

/**
 * Matches the end of a base URL that vendors give for SDKs: `/v1`, `/api/paas/v4`, `/v1beta/openai`,
 * `/openai/deployments/<name>`.
 */
const OPENAI_BASE = /\/(v\d+[a-z\d]*|openai|compat|deployments\/[^/]+)$/;
/** Anthropic's SDKs add the version themselves. */
const ANTHROPIC_BASE = /\/(anthropic|api|coding)$/;

function routeAfter(path: string, api: ModelEngine["provider"]): string | undefined {
  if (api === "openai")
    return path === "" ? "/v1/chat/completions" : OPENAI_BASE.test(path) ? "/chat/completions" : undefined;
  return path === "" || ANTHROPIC_BASE.test(path) ? "/v1/messages" : path.endsWith("/v1") ? "/messages" : undefined;
}

/**
 * Returns the API and the full URL to post to. Users often give an SDK's base URL, so that is completed. Any other path
 * is used unchanged.
 */
export function endpointOf({ provider, endpoint }: ModelEngineConfig): Pick<ModelEngine, "provider" | "endpoint"> {
  const url = new URL(endpoint ?? (ENDPOINTS[provider ?? ""] as string));
  const path = url.pathname.replace(/\/$/, "");
  const isAnthropic = provider === undefined ? /\/anthropic(\/v1)?$/.test(path) : provider === "anthropic";
  const api = isAnthropic ? "anthropic" : "openai";
  const route = routeAfter(path, api);
  if (route) url.pathname = path + route;
  return { provider: api, endpoint: url.href };
}
