import { formatDuration } from "../../base/duration.ts";
import type { ModelEngine } from "../../plan/plan.ts";
import type { CallSpec } from "../../process/call.ts";
import type { Host } from "../../process/host.ts";
import type { EngineRequest, Outcome, UnitControl } from "../../process/unit.ts";
import { type Conversation, countdown, fail, type Role, unusableSetting } from "../conversation.ts";
import { type Fields, fields, string } from "../lenient-json.ts";
import { recordPrompt } from "../prompts/record.ts";
import { tokensOf, type Usage } from "../usage.ts";
import { RequestAdapter } from "./adapt.ts";
import { LiveReply } from "./live.ts";
import type { Call } from "./provider.ts";
import { PROVIDERS } from "./providers.ts";
import { readResponse, type Source } from "./response.ts";
import { CallTally, estimateTokens } from "./tally.ts";

const OWN_FIELDS = ["model", "messages", "stream"];

/** The usage is that of this call alone, and is absent when the server told none. */
type Reply = Outcome<string> & { usage?: Usage };

/** Each message is one call, which its supervisor makes. All that is remembered between them comes from their spools. */
export function modelConversation(
  request: EngineRequest,
  engine: ModelEngine,
  role: Role,
  control: UnitControl,
  host: Host,
): Conversation {
  const { runId, attempt, choice } = request;
  const { model, dialect, llm: settings = {}, timeoutMs, prices } = choice;
  const variable = engine.apiKeyVariable;
  const key = variable === undefined ? undefined : string(request.env[variable] ?? host.env[variable]).trim();
  const who = `The engine "${choice.name}"`;
  if (key === "") return async () => fail("auth", `${who} takes its key from $${variable}, which is not set.`);
  if (key && /[^ -~]/.test(key))
    return async () =>
      fail("auth", `$${variable} holds a character that is not printable ASCII, so it cannot be a key.`);

  const advice = variable ? `Check the key in $${variable}.` : "Name its key's variable with `apiKey` in pawl.yaml.";
  const source: Source = { who, url: new URL(engine.endpoint), advice };
  const provider = PROVIDERS[engine.provider];
  const headers = { "content-type": "application/json", "user-agent": "pawl", ...provider.headers(key) };
  const call: Call = {
    url: source.url,
    dialect,
    model,
    settings,
    // Both APIs enforce a schema only if its type is `object`.
    schema: settings.supports_json_schema && fields(role.schema).type === "object" ? role.schema : undefined,
    cache: request.item !== undefined,
    turns: [],
  };
  const extra = extraFields(request, control);
  const userFields = [...Object.keys(extra), ...(settings.reasoning_effort ? ["reasoning_effort"] : [])];
  const adapter = new RequestAdapter(`${engine.endpoint} ${model}`, userFields);
  const timeLeft = countdown(timeoutMs);
  const tally = new CallTally(prices);
  let name = request.name;

  function reportSpend(): void {
    const { spend } = tally;
    if (Object.keys(spend).length > 0) control.emit({ type: "usage", tokens: 0, ...spend });
  }

  async function send(wanted: Fields): Promise<Reply> {
    const nextSpec = (): CallSpec => {
      const body = JSON.stringify(adapter.apply(wanted));
      return { call: { provider: engine.provider, url: engine.endpoint, headers, body }, timeoutMs: timeLeft() };
    };
    const reply = new LiveReply(control);
    const exit = await host
      .run({ runId, name, attempt }, nextSpec(), control, {
        onOutput: (stream, text) => reply.add(stream, text),
        accepts: (ended) => !adapter.learn(wanted, ended.call ?? {}),
        onRestart(ending) {
          tally.add(ending?.call);
          reply.clear();
          return nextSpec();
        },
        onAbort(ending) {
          tally.add(ending?.call);
          reportSpend();
        },
      })
      .finally(() => reply.close());
    const { call: record = {}, timedOut, stdoutTooLarge } = exit;
    tally.add(record);
    if (timedOut && !record.stop)
      return fail("timeout", `${who} did not answer within ${formatDuration(timeoutMs ?? 0)}.`);
    return { ...readResponse(record, reply.text, stdoutTooLarge, source), usage: record.usage };
  }

  return async (message) => {
    reportSpend();
    const turn: Call["turns"][number] = { message };
    call.turns.push(turn);
    recordPrompt(request, control, host, message);
    const body = { ...provider.body(call), ...extra };
    const { usage: _, ...outcome } = await withinContext(body, settings.context_length, who, send);
    name = `${name}/again`;
    control.counted?.(tally.usage);
    for (const setting of adapter.unusableSettings) {
      if (setting in settings) control.emit(unusableSetting(choice.name, setting));
    }
    if (outcome.ok) turn.reply = outcome.value;
    return { ...outcome, ...tally.spend };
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
  body: Fields,
  length: number | undefined,
  who: string,
  send: (body: Fields) => Promise<Reply>,
): Promise<Reply> {
  if (length === undefined) return send(body);
  const limit = `${who} has a context_length of ${length} tokens`;
  const estimate = estimateTokens(Buffer.byteLength(JSON.stringify(body.messages)));
  if (estimate > length) return fail("context_overflow", `${limit}, and the prompt has about ${estimate}.`);
  const reply = await send(body);
  const usage = reply.ok ? reply.usage : undefined;
  if (!usage || tokensOf(usage) < length) return reply;
  return fail("context_overflow", `${limit} and used ${tokensOf(usage)}, so it may have dropped text.`);
}
