import { once } from "node:events";
import { createServer } from "node:http";
import { describe, expect, onTestFinished, test } from "vitest";
import { MAX_RESULT_BYTES } from "../../../src/plan/limits.ts";
import type { LlmSettings } from "../../../src/plan/plan.ts";
import type { Reply } from "../../support/model-server.ts";
import { until, workflow } from "../../support/pawl.ts";
import { KEY, model, request, serve } from "./harness.ts";

const COUNT = { type: "object", properties: { count: { type: "integer" } }, required: ["count"] };
const withSettings = (llm: LlmSettings) => ({ choice: { ...request.choice, llm } });

describe.each(["openai", "anthropic"] as const)("%s", (provider) => {
  const stop = (openai: string, anthropic: string) => ({ openai, anthropic })[provider];

  test("gives the reply, and counts cached input once", async () => {
    const text = "Héllo: HTTP 429, usage limit, context length.";
    const { prompt, server } = await model(provider, [{ text, usage: { input: 100, cached: 800, output: 7 } }]);
    expect(await prompt()).toEqual({ ok: true, value: text, tokens: 907 });
    const [{ headers, body }] = server.requests;
    expect(headers.authorization ?? `Bearer ${headers["x-api-key"]}`).toBe(`Bearer ${KEY}`);
    expect(Object.keys(body)).toEqual([
      "model",
      "messages",
      "stream",
      provider === "anthropic" ? "max_tokens" : "stream_options",
    ]);
  });

  test.each<[string, Reply, string]>([
    ["a bad key", { status: 401, error: "no" }, "auth"],
    ["a bad key behind a 400", { status: 400, error: "API key not valid" }, "auth"],
    ["a rate limit that speaks of context", { status: 429, error: "context window quota" }, "llm_rate_limit"],
    ["an overload", { status: 529, error: "Overloaded" }, "unavailable"],
    ["an unknown model", { status: 404, error: "no such model" }, "server_error"],
    ["a long prompt", { status: 400, error: "This model's maximum context length is 8192" }, "context_overflow"],
    ["a large request", { status: 413, raw: "<html>" }, "context_overflow"],
    ["a filtered prompt", { status: 400, raw: '{"error":{"code":"content_filter"}}' }, "llm_content_filter"],
    ["an error behind a 200", { raw: '{"error":{"code":429,"message":"slow down"}}' }, "llm_rate_limit"],
    ["a broken connection", { drop: true }, "unavailable"],
    ["a web page", { raw: "<html>Sign in</html>" }, "parse_error"],
    ["JSON of another shape", { raw: '{"choices":[null],"content":7}' }, "parse_error"],
    ["an empty reply", " \n", "parse_error"],
    ["thinking that never ends", "<think>Let me see", "parse_error"],
    ["a reply cut off", { text: "All is w", stop: stop("length", "max_tokens") }, "context_overflow"],
    ["a refusal", { text: "No.", stop: stop("content_filter", "refusal") }, "llm_content_filter"],
    ["a call to a tool", { text: "Let me look.", toolCalls: [{ name: "ls", input: {} }] }, "server_error"],
  ])("fails on %s, after one request", async (_name, reply, reason) => {
    const { prompt, server } = await model(provider, [reply]);
    expect(await prompt()).toMatchObject({ ok: false, reason, message: expect.stringContaining('"main"') });
    expect(server.requests).toHaveLength(1);
  });

  test("asks once more after a miss, with the errors, and counts both calls", async () => {
    const { prompt, server } = await model(provider, ['{"count":"two"}', '{"count":2}']);
    expect(await prompt({ output: COUNT })).toEqual({ ok: true, value: { count: 2 }, tokens: 30 });
    const { messages } = server.requests[1].body;
    expect(messages.map(({ role }) => role)).toEqual(["user", "assistant", "user"]);
    expect(messages[2].content).toContain("$.count");
  });
});

test.each<[Reply[], string, number]>([
  [['{"count":"two"}'], "validation_error", 30],
  [["Two."], "parse_error", 30],
  [["Two.", { status: 500, error: "down" }], "unavailable", 15],
  [[{ text: '{"count":1}', stop: "length" }], "context_overflow", 15],
])("a failure keeps the tokens that it used: %j", async (replies, reason, tokens) => {
  const { prompt } = await model("openai", replies);
  expect(await prompt({ output: COUNT })).toMatchObject({ ok: false, reason, tokens });
});

test("tokens that the server does not report are unknown", async () => {
  const { prompt } = await model("openai", [{ raw: '{"choices":[{"message":{"content":"hi"}}]}' }]);
  expect(await prompt()).toStrictEqual({ ok: true, value: "hi", isUncounted: true });
});

test("an OpenAI refusal is not an answer", async () => {
  const raw = '{"choices":[{"message":{"content":"x","refusal":"I cannot."},"finish_reason":"stop"}]}';
  const { prompt } = await model("openai", [{ raw }]);
  expect(await prompt()).toMatchObject({ reason: "llm_content_filter", message: expect.stringContaining("I cannot.") });
});

test.each([
  ['```json\n{"count":2}\n```', true],
  ['\n```\r\n{"count":2}\r\n```\n', true],
  ['<think>{"count":1}?</think>\n\n```JSON\n{"count":2}\n```', true],
  ['Not this:\n```json\n{"count":2}\n```', false],
  ['```json\n{"count":1}\n```\n```json\n{"count":2}\n```', false],
  ['{"count":1}\n{"count":2}', false],
])("takes JSON only where there is no doubt: %j", async (reply, taken) => {
  const { prompt } = await model("openai", [reply]);
  expect(await prompt({ output: COUNT })).toMatchObject(taken ? { value: { count: 2 } } : { reason: "parse_error" });
});

test("a schema of type string takes the text as it is", async () => {
  const { prompt } = await model("openai", ["```json\n[1]\n```"]);
  expect(await prompt({ output: { type: "string" } })).toMatchObject({ value: "```json\n[1]\n```" });
});

test("a reply past the result limit fails by name", async () => {
  const { prompt } = await model("openai", [{ raw: " ".repeat(MAX_RESULT_BYTES + 1) }]);
  expect(await prompt()).toMatchObject({ reason: "result_too_large" });
});

test.each([
  [{ "retry-after": "2" }, 2000],
  [{ "retry-after": "1", "retry-after-ms": "250" }, 250],
  [{ "retry-after": "Wed, 21 Oct 2015 07:28:00 GMT" }, 0],
  [{ "retry-after": "soon" }, undefined],
])("passes on the wait that a server asks for: %j", async (headers, retryAfterMs) => {
  const { prompt } = await model("openai", [{ status: 429, error: "slow down", headers }]);
  expect(await prompt()).toEqual({ ok: false, reason: "llm_rate_limit", message: expect.any(String), retryAfterMs });
});

test("a timeout ends the request", async () => {
  const { prompt, server } = await model("openai", [{ hang: true }]);
  const outcome = await prompt({ choice: { ...request.choice, timeoutMs: 200 } });
  expect(outcome).toMatchObject({ reason: "timeout", message: expect.stringContaining("200ms") });
  await server.requests[0]?.closed;
});

test("a timeout longer than a timer can hold does not fire at once", async () => {
  const { prompt } = await model("openai", () => new Promise((resolve) => setTimeout(resolve, 20, "late")));
  expect(await prompt({ choice: { ...request.choice, timeoutMs: 2 ** 32 } })).toMatchObject({ value: "late" });
});

test("an abort ends the request and is not a result", async () => {
  const { prompt, server, abort } = await model("openai", [{ hang: true }]);
  const outcome = prompt();
  const { closed } = await until(() => server.requests[0]);
  abort.abort(new Error("canceled"));
  await expect(outcome).rejects.toBe(abort.signal.reason);
  await closed;
});

describe("the key", () => {
  test.each([undefined, " ", "two\nlines"])("is named by its variable when it is %j", async (key) => {
    const { prompt, box, server } = await model("openai", ["hi"]);
    box.env.MODEL_KEY = key;
    expect(await prompt()).toMatchObject({ reason: "auth", message: expect.stringContaining("$MODEL_KEY") });
    expect(server.requests).toEqual([]);
  });

  test("is not sent by an engine that names none", async () => {
    const { prompt, server, engine } = await model("openai", ["hi"]);
    await prompt({ engine: { ...engine, apiKeyVariable: undefined } });
    expect(server.requests[0].headers.authorization).toBeUndefined();
  });

  test.each<Reply>([
    { status: 401, error: `Incorrect key ${KEY}` },
    { status: 401, error: `${"x".repeat(485)} ${KEY}` },
    { raw: `{"echo":"${KEY.replace("/", "\\/")}"}` },
    { status: 302, raw: "", headers: { location: `/login?key=${encodeURIComponent(KEY)}` } },
    `Your key is ${KEY}`,
  ])("is in no outcome, though the server echoes it: %#", async (reply) => {
    const { prompt } = await model("openai", [reply]);
    const outcome = JSON.stringify(await prompt());
    expect(outcome).toContain("[redacted]");
    expect(outcome).not.toContain("sk-made");
  });

  test("does not follow a redirect", async () => {
    const other = await serve(["hi"]);
    const { prompt } = await model("anthropic", [{ status: 307, raw: "", headers: { location: other.anthropic } }]);
    expect(await prompt()).toMatchObject({ reason: "server_error", message: expect.stringContaining(other.anthropic) });
    expect(other.requests).toEqual([]);
  });
});

describe("settings", () => {
  const settings = withSettings({
    temperature: 0,
    max_tokens: 50,
    reasoning_effort: "low",
    enable_thinking: false,
    supports_json_schema: true,
    extra_params: { top_p: 0.5, stream: false },
  });
  const common = {
    model: "small",
    messages: expect.any(Array),
    stream: true,
    temperature: 0,
    max_tokens: 50,
    top_p: 0.5,
  };

  test("reach an OpenAI-compatible server, but for one that would break the call", async () => {
    const { prompt, server, emitted } = await model("openai", ['{"count":2}']);
    await prompt({ ...settings, output: COUNT });
    expect(server.requests[0].body).toEqual({
      ...common,
      stream_options: { include_usage: true },
      reasoning_effort: "low",
      enable_thinking: false,
      chat_template_kwargs: { enable_thinking: false },
      response_format: { type: "json_schema", json_schema: { name: "result", schema: COUNT } },
    });
    expect(emitted("notice")).toEqual([expect.stringContaining("llm.extra_params.stream")]);
  });

  test("reach Anthropic in its own words", async () => {
    const { prompt, server } = await model("anthropic", ['{"count":2}']);
    await prompt({ ...settings, output: COUNT });
    expect(server.requests[0].body).toEqual({
      ...common,
      thinking: { type: "disabled" },
      output_config: {
        effort: "low",
        format: { type: "json_schema", schema: { ...COUNT, additionalProperties: false } },
      },
    });
  });

  test("send a schema to the server only when it supports that, and only an object's", async () => {
    const { prompt, server } = await model("openai", ['{"count":2}', "[]"]);
    await prompt({ output: COUNT });
    await prompt({ ...settings, attempt: 2, output: { type: "array" } });
    expect(server.requests.map(({ body }) => body.response_format)).toEqual([undefined, undefined]);
  });

  test("context_length refuses a prompt that cannot fit, and a reply from a context that filled", async () => {
    const { prompt, server } = await model("openai", ["fits", { text: "clipped", usage: { input: 200 } }]);
    const small = withSettings({ context_length: 200 });
    expect(await prompt({ ...small, instructions: "word ".repeat(200) })).toMatchObject({ reason: "context_overflow" });
    expect(server.requests).toEqual([]);
    expect(await prompt(small)).toMatchObject({ value: "fits" });
    expect(await prompt({ ...small, attempt: 2 })).toMatchObject({ reason: "context_overflow", tokens: 205 });
  });
});

test("Anthropic is asked to cache what a map's items share, and nothing of a lone unit", async () => {
  const { prompt, server } = await model("anthropic", ["hi"]);
  await prompt({ item: { value: "a.ts", index: 0 } });
  await prompt({ name: "lone" });
  const [item, lone] = server.requests.map(({ body }) => body.messages[0].content);
  expect(item).toEqual([
    { type: "text", text: expect.stringContaining("Do the work."), cache_control: { type: "ephemeral" } },
    { type: "text", text: expect.stringContaining("a.ts") },
  ]);
  expect(lone).toBeTypeOf("string");
});

test("https goes through HTTPS_PROXY, which does not see the key, unless NO_PROXY says otherwise", async () => {
  const { box, server } = await model("openai", ["hi"]);
  const tunnels = [];
  const proxy = createServer().on("connect", ({ url, headers }, socket) => {
    tunnels.push({ url, authorization: headers.authorization });
    socket.end("HTTP/1.1 407 Proxy Authentication Required\r\ncontent-length: 0\r\n\r\n");
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void proxy.close());
  box.env.HTTPS_PROXY = `http://127.0.0.1:${proxy.address().port}`;
  const run = (endpoint: string) => {
    box.write({
      "pawl.yaml": JSON.stringify({
        engines: { main: { kind: "llm", endpoint, model: "small", apiKey: "$MODEL_KEY" } },
      }),
      "ask.md": workflow({ steps: [{ id: "ask", engine: "main" }] }, "## ask\n\nSay hi.\n"),
    });
    return box.json("run", "ask.md");
  };
  const secure = server.openai.replace("http", "https");

  expect((await run(secure)).error.message).toContain("HTTP 407");
  expect((await run(server.openai)).output).toBe("hi");
  box.env.NO_PROXY = "127.0.0.1";
  expect((await run(secure)).error.message).toContain("SSL");
  expect(tunnels).toEqual([{ url: new URL(server.url).host, authorization: undefined }]);
});
