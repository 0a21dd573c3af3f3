import { formatDuration } from "../../base/duration.ts";
import type { ModelEngine } from "../../plan/plan.ts";
import type { CallRecord, CallSpec } from "../../process/call.ts";
import type { Host } from "../../process/host.ts";
import type { EngineRequest, Outcome, Spend, UnitControl } from "../../process/unit.ts";
import { type Conversation, countdown, fail, type Role, unusableSetting } from "../conversation.ts";
import { type Fields, fields, string } from "../loose.ts";
import { recordPrompt } from "../sent.ts";
import { spendOf, together, tokensOf, type Usage } from "../usage.ts";
import { RequestAdapter } from "./adapt.ts";
import { LiveReply } from "./live.ts";
import type { Call } from "./provider.ts";
import { PROVIDERS } from "./providers.ts";
import { readResponse, type Source } from "./response.ts";

const OWN_FIELDS = ["model", "messages", "stream"];
const BYTES_PER_TOKEN = 4;

/** The usage is that of this call alone, and is absent when the server told none. */
type Reply = Outcome<string> & { usage?: Usage };

/** Each message is one call, which its keeper makes. All that is remembered between them comes from their spools. */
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
  if (key && /[^ -~]/.test(key)) return async () => fail("auth", `$${variable} holds a character that no key has.`);

  const advice = variable ? `Check the key in $${variable}.` : "Name its key's variable with `apiKey` in pawl.yaml.";
  const source: Source = { who, url: new URL(engine.endpoint), advice };
  const provider = PROVIDERS[engine.provider];
  const headers = { "content-type": "application/json", "user-agent": "pawl", ...provider.headers(key) };
  const call: Call = {
    url: source.url,
    dialect,
    model,
    settings,
    // Both APIs hold a reply only to the schema of an object.
    schema: settings.supports_json_schema && fields(role.schema).type === "object" ? role.schema : undefined,
    cache: request.item !== undefined,
    turns: [],
  };
  const extra = extraFields(request, control);
  const usersFields = [...Object.keys(extra), ...(settings.reasoning_effort ? ["reasoning_effort"] : [])];
  const adapter = new RequestAdapter(`${engine.endpoint} ${model}`, usersFields);
  const timeLeft = countdown(timeoutMs);
  const usages: Usage[] = [];
  let cutShort = 0;
  let name = request.name;

  /** A call whose keeper was lost has left no record, and may have been answered all the same. */
  function count(record: CallRecord | undefined): void {
    if (record?.usage) usages.push(record.usage);
    if (!record || record.isCutShort) cutShort++;
  }

  function spend(): Spend {
    return { ...(usages.length > 0 && spendOf(together(usages), prices)), ...(cutShort > 0 && { cutShort }) };
  }

  function tellSpend(): void {
    if (usages.length + cutShort > 0) control.emit({ type: "usage", tokens: 0, ...spend() });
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
          count(ending?.call);
          reply.clear();
          return nextSpec();
        },
        onAbort(ending) {
          count(ending?.call);
          tellSpend();
        },
      })
      .finally(() => reply.close());
    const { call: record = {}, timedOut, stdoutTooLarge } = exit;
    count(record);
    if (timedOut && !record.stop)
      return fail("timeout", `${who} did not answer within ${formatDuration(timeoutMs ?? 0)}.`);
    return { ...readResponse(record, reply.text, stdoutTooLarge, source), usage: record.usage };
  }

  return async (message) => {
    tellSpend();
    const turn: Call["turns"][number] = { message };
    call.turns.push(turn);
    recordPrompt(request, control, host, message);
    const body = { ...provider.body(call), ...extra };
    const { usage: _, ...outcome } = await withinContext(body, settings.context_length, who, send);
    name = `${name}/again`;
    control.counted?.(together(usages));
    for (const setting of adapter.unusableSettings) {
      if (setting in settings) control.emit(unusableSetting(choice.name, setting));
    }
    if (outcome.ok) turn.reply = outcome.value;
    return { ...outcome, ...spend() };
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
  const estimate = Math.ceil(Buffer.byteLength(JSON.stringify(body.messages)) / BYTES_PER_TOKEN);
  if (estimate > length) return fail("context_overflow", `${limit}, and the prompt has about ${estimate}.`);
  const reply = await send(body);
  const usage = reply.ok ? reply.usage : undefined;
  if (!usage || tokensOf(usage) < length) return reply;
  return fail("context_overflow", `${limit} and used ${tokensOf(usage)}, so it may have dropped text.`);
}
