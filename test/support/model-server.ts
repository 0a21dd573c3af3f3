import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";

type Body = any;

export interface ModelRequest {
  /** Counts this server's requests from 0. */
  index: number;
  format: "openai" | "anthropic";
  path: string;
  headers: IncomingHttpHeaders;
  body: Body;
  /** Every string in the system prompt and the conversation, a line apart. */
  text: string;
  /** How many replies this conversation already holds: 0 in its first request. */
  turn: number;
  /** The names of the tools on offer. */
  tools: string[];
  /** What the tools that were called so far gave back, oldest first. */
  toolResults: { text: string; isError: boolean }[];
  /** Settles once the request is answered or its client has gone. */
  closed: Promise<void>;
}

export interface Answer {
  text?: string;
  toolCalls?: { name: string; input: object }[];
  /** `input` leaves out `cached`. By default 10 go in and 5 come out. */
  usage?: { input?: number; cached?: number; output?: number };
  /** The `finish_reason` or `stop_reason`, as that API spells it. */
  stop?: string;
}

export type Reply =
  | string
  | Answer
  /** An error, with a body in the API's own shape. */
  | { status: number; error: string; headers?: Record<string, string> }
  /** Exactly this body. */
  | { raw: string; status?: number; headers?: Record<string, string> }
  /** Never finishes. A streaming client first gets `text`. */
  | { hang: true; text?: string }
  /** Breaks the connection. */
  | { drop: true };

export type Script = (request: ModelRequest) => Reply | Promise<Reply>;

export interface ModelServer {
  /** `http://127.0.0.1:<port>`, which is also Claude Code's `ANTHROPIC_BASE_URL`. */
  url: string;
  /** The `endpoint` of an OpenAI-compatible engine. */
  openai: string;
  /** The `endpoint` of an Anthropic engine. */
  anthropic: string;
  requests: ModelRequest[];
  close(): Promise<void>;
}

/** A model on loopback that says what `script` tells it to. If the script throws, `close` does too. */
export async function startModelServer(script: Script): Promise<ModelServer> {
  const requests: ModelRequest[] = [];
  const thrown: unknown[] = [];

  const server = createServer(async (incoming, response) => {
    const request = await receive(incoming, response, requests);
    if (!request) return void response.writeHead(404).end();
    try {
      send(response, request, await script(request));
    } catch (error) {
      thrown.push(error);
      send(response, request, { status: 400, error: `The script threw ${error}` });
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return {
    url,
    openai: `${url}/v1/chat/completions`,
    anthropic: `${url}/v1/messages`,
    requests,
    async close() {
      server.close().closeAllConnections();
      await once(server, "close");
      if (thrown.length > 0) throw thrown[0];
    },
  };
}

async function receive(incoming: IncomingMessage, response: ServerResponse, requests: ModelRequest[]) {
  const path = incoming.url ?? "";
  const route = /\/(messages|chat\/completions)(\?|$)/.exec(path)?.[1];
  const body: Body = route && (await json(incoming).catch(() => undefined));
  if (!body) return undefined;
  const request: ModelRequest = {
    index: requests.length,
    format: route === "messages" ? "anthropic" : "openai",
    path,
    headers: incoming.headers,
    body,
    text: textOf([body.system, body.messages]),
    turn: body.messages.filter((message: Body) => message.role === "assistant").length,
    tools: (body.tools ?? []).map((tool: Body) => tool.name ?? tool.function.name),
    toolResults: body.messages
      .flatMap((message: Body) => (message.role === "tool" ? message : message.content))
      .filter((part: Body) => part?.type === "tool_result" || part?.role === "tool")
      .map((part: Body) => ({ text: textOf(part.content), isError: part.is_error === true })),
    closed: new Promise((resolve) => response.once("close", resolve)),
  };
  requests.push(request);
  return request;
}

function textOf(value: Body): string {
  if (typeof value === "string") return value;
  if (Array.isArray(value)) return value.map(textOf).filter(Boolean).join("\n");
  return value ? textOf(value.text ?? value.content) : "";
}

const ERROR_TYPES: Record<number, string> = {
  400: "invalid_request_error",
  401: "authentication_error",
  403: "permission_error",
  404: "not_found_error",
  413: "request_too_large",
  429: "rate_limit_error",
  529: "overloaded_error",
};

function send(response: ServerResponse, request: ModelRequest, reply: Reply): void {
  const write = (status: number, body: string, headers = {}) =>
    void response.writeHead(status, { "content-type": "application/json", ...headers }).end(body);

  if (typeof reply === "string") send(response, request, { text: reply });
  else if ("drop" in reply) response.destroy();
  else if ("raw" in reply) write(reply.status ?? 200, reply.raw, reply.headers);
  else if ("error" in reply) {
    const error = { type: ERROR_TYPES[reply.status] ?? "api_error", message: reply.error };
    write(reply.status, JSON.stringify({ type: "error", error }), reply.headers);
  } else if (request.format === "anthropic" && request.body.stream) {
    stream(response, anthropicMessage(request, reply), "hang" in reply);
  } else if (!("hang" in reply)) {
    write(200, JSON.stringify((request.format === "openai" ? openaiCompletion : anthropicMessage)(request, reply)));
  }
}

function openaiCompletion({ index, body }: ModelRequest, { text, toolCalls, usage, stop }: Answer) {
  const { input = 10, cached = 0, output = 5 } = usage ?? {};
  const tool_calls = toolCalls?.map((call, position) => ({
    id: `call_${index}_${position}`,
    type: "function",
    function: { name: call.name, arguments: JSON.stringify(call.input) },
  }));
  const message = { role: "assistant", content: text ?? null, tool_calls };
  return {
    id: `chatcmpl-${index}`,
    object: "chat.completion",
    model: body.model,
    choices: [{ index: 0, message, finish_reason: stop ?? (toolCalls ? "tool_calls" : "stop") }],
    usage: {
      prompt_tokens: input + cached,
      prompt_tokens_details: { cached_tokens: cached },
      completion_tokens: output,
      total_tokens: input + cached + output,
    },
  };
}

function anthropicMessage({ index, body }: ModelRequest, { text, toolCalls, usage, stop }: Answer) {
  const { input = 10, cached = 0, output = 5 } = usage ?? {};
  const calls = (toolCalls ?? []).map((call, position) => ({
    type: "tool_use",
    id: `toolu_${index}_${position}`,
    ...call,
  }));
  return {
    id: `msg_${index}`,
    type: "message",
    role: "assistant",
    model: body.model,
    content: [...(text === undefined ? [] : [{ type: "text", text }]), ...calls],
    stop_reason: stop ?? (toolCalls ? "tool_use" : "end_turn"),
    stop_sequence: null,
    usage: {
      input_tokens: input,
      cache_creation_input_tokens: 0,
      cache_read_input_tokens: cached,
      output_tokens: output,
    },
  };
}

function stream(response: ServerResponse, message: Body, hang: boolean): void {
  const emit = (type: string, data = {}) =>
    response.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...data })}\n\n`);
  const { content, stop_reason, usage } = message;

  response.writeHead(200, { "content-type": "text/event-stream" });
  // As in the real API, the count of output tokens is not known until the end.
  const opening = { ...message, content: [], stop_reason: null, usage: { ...usage, output_tokens: 1 } };
  emit("message_start", { message: opening });
  for (const [index, block] of content.entries()) {
    const [empty, delta] =
      block.type === "text"
        ? [{ text: "" }, { type: "text_delta", text: block.text }]
        : [{ input: {} }, { type: "input_json_delta", partial_json: JSON.stringify(block.input) }];
    emit("content_block_start", { index, content_block: { ...block, ...empty } });
    emit("content_block_delta", { index, delta });
    emit("content_block_stop", { index });
  }
  if (hang) return;
  emit("message_delta", { delta: { stop_reason, stop_sequence: null }, usage: { output_tokens: usage.output_tokens } });
  emit("message_stop");
  response.end();
}
