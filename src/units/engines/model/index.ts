import { systemClock } from "../../../base/clock.ts";
import { formatDuration } from "../../../base/duration.ts";
import { messageOf } from "../../../base/errors.ts";
import { MAX_RESULT_BYTES } from "../../../plan/limits.ts";
import type { ModelEngine } from "../../../plan/plan.ts";
import type { Host } from "../../host.ts";
import type { EngineRequest, UnitControl } from "../../types.ts";
import { type Conversation, countdown, fail, type Role, unusableSetting } from "../conversation.ts";
import { type Fields, fields, string } from "../loose.ts";
import { spendOf, together, tokensOf, type Usage } from "../usage.ts";
import { anthropic } from "./anthropic.ts";
import { post } from "./http.ts";
import { openai } from "./openai.ts";
import type { Call } from "./provider.ts";
import { type Reply, readResponse, type Source, withoutKey } from "./response.ts";

const PROVIDERS = { openai, anthropic };
const OWN_FIELDS = ["model", "messages", "stream"];
const BYTES_PER_TOKEN = 4;
// Keys such as "none" and "ollama" only fill a slot, and are words that a reply may well use.
const SHORTEST_SECRET = 8;

export function modelConversation(
  request: EngineRequest,
  engine: ModelEngine,
  role: Role,
  control: UnitControl,
  host: Host,
): Conversation {
  const { name, model, llm: settings = {}, timeoutMs, prices } = request.choice;
  const variable = engine.apiKeyVariable;
  const key = variable === undefined ? undefined : string(request.env[variable] ?? host.env[variable]).trim();
  const advice = variable ? `Check the key in $${variable}.` : "Name its key's variable with `apiKey` in pawl.yaml.";
  const source: Source = {
    provider: PROVIDERS[engine.provider],
    who: `The engine "${name}"`,
    key,
    advice,
    redact: host.redact,
  };
  if (key === "") return async () => fail("auth", `${source.who} takes its key from $${variable}, which is not set.`);
  if (key && /[^ -~]/.test(key)) return async () => fail("auth", `$${variable} holds a character that no key has.`);

  const call: Call = {
    url: new URL(engine.endpoint),
    model,
    settings,
    // Both APIs hold a reply only to the schema of an object.
    schema: settings.supports_json_schema && fields(role.schema).type === "object" ? role.schema : undefined,
    cache: request.item !== undefined,
    turns: [],
  };
  const extra = extraFields(request, control);
  const timeLeft = countdown(timeoutMs);
  const usages: Usage[] = [];
  const send = async (body: string): Promise<Reply> =>
    (await exchange(call.url, body, source, timeLeft(), control.signal)) ??
    fail("timeout", `${source.who} did not answer within ${formatDuration(timeoutMs ?? 0)}.`);

  return async (message) => {
    if (usages.length > 0) control.emit({ type: "usage", ...spendOf(together(usages), prices) });
    const turn: Call["turns"][number] = { message };
    call.turns.push(turn);
    const body = JSON.stringify({ ...source.provider.body(call), ...extra });
    const { usage, ...outcome } = await withinContext(body, settings.context_length, source, send);
    if (usage) usages.push(usage);
    control.counted?.(together(usages));
    const spend = usages.length > 0 && spendOf(together(usages), prices);
    if (!outcome.ok) return { ...outcome, ...spend };
    turn.reply = key && key.length >= SHORTEST_SECRET ? withoutKey(outcome.value, key) : outcome.value;
    return { ok: true, value: turn.reply, ...spend };
  };
}

function extraFields({ choice }: EngineRequest, control: UnitControl): Fields {
  const entries = Object.entries(choice.llm?.extra_params ?? {});
  for (const [field] of entries) {
    if (OWN_FIELDS.includes(field)) control.emit(unusableSetting(choice.name, `extra_params.${field}`));
  }
  return Object.fromEntries(entries.filter(([field]) => !OWN_FIELDS.includes(field)));
}

/** Local servers drop what does not fit and answer anyway, so the size is estimated before and checked after. */
async function withinContext(
  body: string,
  length: number | undefined,
  { who }: Source,
  send: (body: string) => Promise<Reply>,
): Promise<Reply> {
  if (length === undefined) return send(body);
  const limit = `${who} has a context_length of ${length} tokens`;
  const estimate = Math.ceil(Buffer.byteLength(body) / BYTES_PER_TOKEN);
  if (estimate > length) return fail("context_overflow", `${limit}, and the prompt has about ${estimate}.`);
  const reply = await send(body);
  const usage = reply.ok ? reply.usage : undefined;
  if (!usage || tokensOf(usage) < length) return reply;
  return { ...fail("context_overflow", `${limit} and used ${tokensOf(usage)}, so it may have dropped text.`), usage };
}

/** Undefined when the time ran out. */
async function exchange(
  url: URL,
  body: string,
  source: Source,
  timeoutMs: number | undefined,
  signal: AbortSignal,
): Promise<Reply | undefined> {
  signal.throwIfAborted();
  const stop = new AbortController();
  const abort = (): void => stop.abort();
  const cancelTimer = timeoutMs === undefined ? undefined : systemClock.after(timeoutMs, abort);
  signal.addEventListener("abort", abort);
  try {
    const headers = {
      "content-type": "application/json",
      "user-agent": "pawl",
      ...source.provider.headers(source.key),
    };
    return readResponse(await post(url, { headers, body, maxBytes: MAX_RESULT_BYTES, signal: stop.signal }), source);
  } catch (error) {
    signal.throwIfAborted();
    if (stop.signal.aborted) return undefined;
    // When every address of a host fails, the error has a code and no message.
    const cause = messageOf(error).trim() || string(fields(error).code);
    return fail("server_error", `${source.who} gave no answer at ${url.origin}: ${cause}`);
  } finally {
    cancelTimer?.();
    signal.removeEventListener("abort", abort);
  }
}
