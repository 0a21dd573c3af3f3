import { expect, test } from "vitest";
import { endpointOf } from "../../src/plan/compile/endpoints.ts";

test.each([
  [undefined, "", "/v1/chat/completions"],
  [undefined, "/v1/", "/v1/chat/completions"],
  [undefined, "/v1beta/openai/", "/v1beta/openai/chat/completions"],
  [undefined, "/api/paas/v4", "/api/paas/v4/chat/completions"],
  ["azure", "/openai/deployments/mine?api-version=1", "/openai/deployments/mine/chat/completions?api-version=1"],
  [undefined, "/anthropic", "/anthropic/v1/messages"],
  ["anthropic", "/api/anthropic/", "/api/anthropic/v1/messages"],
  ["anthropic", "/v1", "/v1/messages"],
  ["anthropic", "/v1/messages", "/v1/messages"],
  [undefined, "/my/own/route/", "/my/own/route/"],
])("with the provider %s, the path %j is posted to as %s", (provider, given, posted) => {
  expect(endpointOf({ kind: "llm", provider, endpoint: `https://example.invalid${given}` })).toEqual({
    provider: posted.endsWith("/messages") ? "anthropic" : "openai",
    endpoint: `https://example.invalid${posted}`,
  });
});
