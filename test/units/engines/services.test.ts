// What real services send. The bodies follow their documentation, their SDKs and their users' reports.
import { describe, expect, test } from "vitest";
import { PawlError } from "../../../src/base/errors.ts";
import { fieldsInDialect } from "../../../src/engines/model/dialects.ts";
import { withoutThinking } from "../../../src/engines/reply.ts";
import type { EngineChoice, LlmSettings } from "../../../src/plan/plan.ts";
import { readLog } from "../../../src/process/logs.ts";
import { type Reply, startModelServer } from "../../support/model-server.ts";
import { until } from "../../support/pawl.ts";
import { KEY, model, request, unitsFor } from "./harness.ts";

const failing = (status: number, error: object, headers = {}) => ({ status, raw: JSON.stringify({ error }), headers });
const chunk = (delta: object, finish_reason: string | null = null) => ({
  choices: [{ index: 0, delta, finish_reason }],
});
const choosing = (llm: LlmSettings, more: Partial<EngineChoice> = {}) => ({
  choice: { ...request.choice, llm, ...more },
});

const QUOTA = "You exceeded your current quota, please check your plan and billing details.";
const googleQuota = (limit: number) => ({
  code: 429,
  status: "RESOURCE_EXHAUSTED",
  message: `${QUOTA}\n* Quota exceeded for metric: generativelanguage.googleapis.com/generate_content_free_tier_requests, limit: ${limit}, model: m\nPlease retry in 17.5s.`,
});
const perMinute = (words: string) => failing(429, { type: "tokens", code: "rate_limit_exceeded", message: words });

test.each<[string, Reply, object]>([
  ["a 500", { status: 500, error: "The server had an error" }, { reason: "unavailable" }],
  ["a 408", { status: 408, raw: "" }, { reason: "unavailable" }],
  ["a gateway's page", { status: 502, raw: "<html>Bad Gateway</html>" }, { reason: "unavailable" }],
  ["a 500 that is not to be retried", failing(500, {}, { "x-should-retry": "false" }), { reason: "server_error" }],
  [
    "Anthropic's empty account",
    { status: 400, error: "Your credit balance is too low to access the Anthropic API." },
    { reason: "auth", message: expect.stringMatching(/credit balance is too low.*Add credit/) },
  ],
  [
    "Anthropic's spend limit",
    { status: 400, error: "You have reached your specified workspace API usage limits." },
    { reason: "auth" },
  ],
  ["OpenAI's empty account", failing(429, { code: "insufficient_quota", message: QUOTA }), { reason: "auth" }],
  ["Gemini's limit of 0", failing(429, googleQuota(0)), { reason: "auth" }],
  ["Gemini's limit of 10", failing(429, googleQuota(10)), { reason: "llm_rate_limit", retryAfterMs: 17_500 }],
  [
    "a request above the whole limit",
    perMinute("Request too large for m on tokens per min (TPM): Limit 30000, Requested 37313."),
    { reason: "context_overflow" },
  ],
  [
    "a request above what is left of it",
    perMinute("Rate limit reached for m (TPM): Limit 30000, Used 29000, Requested 3000. Please try again in 4s."),
    { reason: "llm_rate_limit", retryAfterMs: 4000 },
  ],
  [
    "an overlong prompt behind a 403",
    { status: 403, error: "Input token count + max_tokens must be less than the context length of the model" },
    { reason: "context_overflow" },
  ],
  [
    "a wrong address",
    { status: 404, raw: "Not Found" },
    { reason: "server_error", message: expect.stringMatching(/http:\/\/127.0.0.1:\d+\/v1\/chat\/completions/) },
  ],
])("%s is classified, and costs nothing", async (_name, reply, failure) => {
  const outcome = await (await model("openai", [reply])).prompt();
  expect(outcome).toMatchObject({ ok: false, ...failure });
  expect(outcome).not.toHaveProperty("cutShort");
});

test("a server that is not listening is an outage that costs nothing", async () => {
  const { prompt, engine } = await model("openai", ["hi"]);
  const gone = await startModelServer(() => "hi");
  await gone.close();
  const outcome = await prompt({ engine: { ...engine, endpoint: gone.openai } });
  expect(outcome).toEqual({ ok: false, reason: "unavailable", message: expect.stringContaining("ECONNREFUSED") });
});

describe("a stream", () => {
  test.each<[string, "openai" | "anthropic", Reply, object]>([
    ["breaks", "openai", { drop: true, text: "Half" }, { reason: "unavailable" }],
    [
      "breaks after its input was counted",
      "anthropic",
      { drop: true, text: "Half" },
      { reason: "unavailable", tokens: 11 },
    ],
    ["just ends", "openai", { events: [chunk({ content: "Half" })] }, { reason: "unavailable" }],
    [
      "reports an overload",
      "anthropic",
      { events: [{ type: "error", error: { type: "overloaded_error", message: "Overloaded" } }] },
      { reason: "unavailable" },
    ],
    [
      "reports a limit, and is closed as usual",
      "openai",
      { events: [chunk({ content: "Half" }), { error: { code: 429, message: "Slow down" } }, "[DONE]"] },
      { reason: "llm_rate_limit" },
    ],
  ])("that %s is no answer, and its cost is unknown", async (_name, provider, reply, failure) => {
    expect(await (await model(provider, [reply])).prompt()).toMatchObject({ ok: false, cutShort: 1, ...failure });
  });

  const USAGE = { choices: [], usage: { prompt_tokens: 9, completion_tokens: 4 } };
  const WHOLE = [chunk({ content: "All." }), chunk({}, "stop")];
  const MESSAGE = [
    { type: "message_start", message: { usage: { input_tokens: 9, output_tokens: 1 } } },
    { type: "content_block_delta", delta: { text: "All." } },
    { type: "message_delta", delta: { stop_reason: "end_turn" }, usage: { output_tokens: 4 } },
  ];

  test.each<["openai" | "anthropic", (object | string)[]]>([
    ["openai", [...WHOLE, USAGE, "[DONE]"]],
    ["anthropic", [...MESSAGE, { type: "message_stop" }]],
  ])("of %s is over at its last event, though the connection stays open", async (provider, events) => {
    const { prompt, server } = await model(provider, [{ events, after: "hang" }]);
    expect(await prompt()).toEqual({ ok: true, value: "All.", tokens: 13 });
    await server.requests[0].closed;
  });

  test.each<["openai" | "anthropic", (object | string)[], "drop" | "reset"]>([
    ["openai", [...WHOLE, USAGE], "reset"],
    ["openai", [...WHOLE, USAGE], "drop"],
    ["anthropic", MESSAGE, "reset"],
  ])("of %s that breaks after its answer and its usage has lost nothing", async (provider, events, after) => {
    expect(await (await model(provider, [{ events, after }])).prompt()).toEqual({
      ok: true,
      value: "All.",
      tokens: 13,
    });
  });

  test.each<[string, Reply]>([
    ["is reset", { events: WHOLE, after: "reset" }],
    ["ends", { events: WHOLE }],
    ["reports an error", { events: [...WHOLE, { error: { message: "Connection reset by peer", code: 502 } }] }],
  ])("that %s between its answer and its usage keeps the answer", async (_name, reply) => {
    expect(await (await model("openai", [reply])).prompt()).toMatchObject({ ok: true, value: "All.", cutShort: 1 });
  });

  test("that is closed with no reason for its end is no answer, and a server that never gives one is not streamed from", async () => {
    const unfinished = { events: [chunk({ content: "Half" }), "[DONE]"] };
    const { prompt, server } = await model("openai", ({ body }) => (body.stream ? unfinished : "All."));
    expect(await prompt()).toMatchObject({ ok: true, value: "All.", cutShort: 1 });
    expect(await prompt({ name: "next" })).toEqual({ ok: true, value: "All.", tokens: 15 });
    expect(server.requests).toHaveLength(3);
  });

  test("that is closed with no reason by a server that has given one before is an outage", async () => {
    const { prompt } = await model("openai", ["All.", { events: [chunk({ content: "Half" }), USAGE, "[DONE]"] }]);
    await prompt();
    expect(await prompt({ name: "next" })).toMatchObject({ ok: false, reason: "unavailable", cutShort: 1 });
  });

  test("that is cut short is estimated from what was sent and received", async () => {
    const { prompt } = await model("openai", [{ drop: true, text: "word".repeat(1000) }]);
    const prices = { input: 1e6, output: 2e6 };
    const { estimate } = await prompt({ ...choosing({}, { prices }), instructions: "word".repeat(2000) });
    expect(estimate?.tokens).toBeGreaterThanOrEqual(3000);
    expect(estimate?.tokens).toBeLessThan(3500);
    expect(estimate?.costUsd).toBeCloseTo(Number(estimate?.tokens) + 1000, -1);
  });

  test("is put together, without its reasoning and with a secret that spans events hidden", async () => {
    const pieces = ["A \ud83d", "\ude00 and ", KEY.slice(0, 9), KEY.slice(9), "\n"].map((content) =>
      chunk({ content }),
    );
    const usage = { prompt_tokens: 9, completion_tokens: 4 };
    const events = [
      chunk({ reasoning_content: "Hm." }),
      ...pieces,
      chunk({}, "stop"),
      { choices: [], usage },
      "[DONE]",
    ];
    const { prompt, units } = await model("openai", [{ events }]);
    expect(await prompt()).toMatchObject({ ok: true, value: "A 😀 and [redacted]", tokens: 13 });
    const log = readLog(units.host.folders.root, request).entries;
    expect(log.map(({ text }) => text).join("")).toBe("Hm.A 😀 and [redacted]\n\n");
  });

  test("shows as it comes, and an abort leaves its cost unknown for good", async () => {
    const { prompt, emitted, abort, usage, box, engine } = await model("openai", [
      { hang: true, text: "So far." },
      "All.",
    ]);
    const outcome = prompt();
    await until(() => emitted("activity").includes("So far."));
    abort.abort(new Error("canceled"));
    await expect(outcome).rejects.toBe(abort.signal.reason);
    expect(usage()).toMatchObject({ cutShort: 1 });
    expect(await unitsFor(box, engine).prompt()).toMatchObject({ value: "All.", tokens: 15, cutShort: 1 });
  });

  test("is left to finish when the database fails, and is then adopted", async () => {
    const { prompt, server, abort, box, engine } = await model("openai", () =>
      until(() => box.exists("go")).then(() => "All."),
    );
    const outcome = prompt();
    await until(() => server.requests.length === 1);
    abort.abort(new PawlError("STORE_FAILED", "The database is locked"));
    await expect(outcome).rejects.toBe(abort.signal.reason);
    box.write({ go: "" });
    expect(await unitsFor(box, engine).prompt()).toEqual({ ok: true, value: "All.", tokens: 15 });
    expect(server.requests).toHaveLength(1);
  });

  test("that runs out of time has an unknown cost", async () => {
    const { prompt, server } = await model("openai", [{ hang: true }]);
    const outcome = await prompt({ choice: { ...request.choice, timeoutMs: 2000 } });
    expect([outcome.ok, outcome.cutShort]).toEqual([false, server.requests.length]);
  });
});

test("tokens that are written to a cache have their own price", async () => {
  const details = { cached_tokens: 20, cache_write_tokens: 70 };
  const usage = { prompt_tokens: 100, prompt_tokens_details: details, completion_tokens: 0 };
  const { prompt } = await model("openai", [{ events: [chunk({ content: "hi" }, "stop"), { choices: [], usage }] }]);
  const prices = { input: 1e6, cacheRead: 1e5, cacheWrite: 2e6, output: 0 };
  expect(await prompt(choosing({}, { prices }))).toMatchObject({ tokens: 100, costUsd: 10 + 2 + 140 });
});

test.each([
  ["Let me see.\n</think>\n\nYes", "Yes"],
  ['It is done.</think>{"complete":true}', '{"complete":true}'],
  ["The tag `</think>` ends it.", undefined],
  ["Write </think> to end it.", undefined],
  ['{"tag":"a</think>b"}', undefined],
  ["```\n</think>\n```", undefined],
  ["Use <think>\nand\n</think>\naround it.", undefined],
])("reasoning with only a closing tag is dropped, and a mention of the tag is not: %j", (reply, rest) => {
  expect(withoutThinking(reply)).toBe(rest ?? reply);
});

test.each([
  ["https://api.openai.com", { max_completion_tokens: 9, reasoning_effort: "none" }],
  ["https://mine.openai.azure.com", { max_completion_tokens: 9, reasoning_effort: "none" }],
  ["https://mine.cognitiveservices.azure.com", { max_completion_tokens: 9, reasoning_effort: "none" }],
  ["https://mine.services.ai.azure.com", { max_completion_tokens: 9, reasoning_effort: "none" }],
  ["https://api.groq.com", { max_tokens: 9, reasoning_effort: "none" }],
  ["http://127.0.0.1:11434", { max_tokens: 9, reasoning_effort: "none" }],
  [
    "http://127.0.0.1:8080",
    { max_tokens: 9, enable_thinking: false, chat_template_kwargs: { enable_thinking: false } },
  ],
])("%s gets its own form of the settings", (address, body) => {
  const settings = { max_tokens: 9, enable_thinking: false };
  const call = { url: new URL(address), dialect: undefined, model: "m", settings, schema: undefined, cache: false };
  expect(fieldsInDialect({ ...call, turns: [] })).toEqual(body);
});

describe("a field that Pawl added", () => {
  test.each<[string, string, LlmSettings]>([
    ["stream_options", '{"detail":[{"type":"extra_forbidden","loc":["body","stream_options"]}]}', {}],
    ["stream", "Your organization must be verified to stream this model.", {}],
    [
      "max_tokens",
      "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.",
      { max_tokens: 9 },
    ],
    ["enable_thinking", "Unrecognized request argument supplied: enable_thinking", { enable_thinking: false }],
  ])("is left out for a server that refuses %s, from then on", async (field, error, llm) => {
    const { prompt, server } = await model("openai", ({ body }) => (field in body ? { status: 400, error } : "hi"));
    expect(await prompt(choosing(llm))).toEqual({ ok: true, value: "hi", tokens: 15 });
    expect(await prompt({ ...choosing(llm), name: "next" })).toMatchObject({ value: "hi" });
    expect(server.requests).toHaveLength(3);
  });

  test("is the only kind that is left out", async () => {
    const { prompt, server } = await model("openai", [{ status: 400, error: "Unknown: reasoning_effort" }]);
    expect(await prompt(choosing({ reasoning_effort: "low" }))).toMatchObject({ reason: "server_error" });
    expect(server.requests).toHaveLength(1);
  });
});

describe("a schema for Anthropic", () => {
  const strict = choosing({ supports_json_schema: true });

  test("has each object closed, and the original is still checked", async () => {
    const inner = { type: "object", properties: { n: { type: "integer", minimum: 5 } } };
    const { prompt, server } = await model("anthropic", ['{"all":[{"n":1}]}']);
    const output = { type: "object", properties: { all: { type: "array", items: inner } } };
    expect(await prompt({ ...strict, output })).toMatchObject({ reason: "validation_error" });
    expect(server.requests[0].body.output_config.format.schema.properties.all.items).toEqual({
      type: "object",
      properties: { n: { type: "integer", description: "{minimum: 5}" } },
      additionalProperties: false,
    });
  });

  test.each([
    { type: "object", additionalProperties: { type: "integer" } },
    { type: "object", properties: { a: {} } },
  ])("is not sent when closing it would change its meaning: %j", async (output) => {
    const { prompt, server } = await model("anthropic", ['{"a":1}']);
    expect(await prompt({ ...strict, output })).toMatchObject({ value: { a: 1 } });
    expect(server.requests[0].body.output_config).toBeUndefined();
  });
});
