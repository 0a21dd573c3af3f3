import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { type Body, FORMATS } from "./model-formats.ts";

type Format = keyof typeof FORMATS;

export interface ModelRequest {
  /** Counts this server's requests from 0. */
  index: number;
  format: Format;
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
  /** Breaks the connection. A streaming client first gets `text`, if there is one. */
  | { drop: true; text?: string }
  /** Exactly these events, as a stream. Its connection is then closed in good order, unless `after` says otherwise. */
  | { events: (object | string)[]; after?: "hang" | "drop" | "reset" };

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
  const format = (Object.keys(FORMATS) as Format[]).find((each) => FORMATS[each].route.test(path.split("?")[0]));
  const body: Body = format && (await json(incoming).catch(() => undefined));
  if (!format || !body) return undefined;
  const request: ModelRequest = {
    index: requests.length,
    format,
    path,
    headers: incoming.headers,
    body,
    ...FORMATS[format].read(body),
    closed: new Promise((resolve) => response.once("close", resolve)),
  };
  requests.push(request);
  return request;
}

function send(response: ServerResponse, request: ModelRequest, reply: Reply): void {
  const format = FORMATS[request.format];
  const write = (status: number, body: string, headers = {}) =>
    void response.writeHead(status, { "content-type": "application/json", ...headers }).end(body);

  if (typeof reply === "string") send(response, request, { text: reply });
  else if ("drop" in reply && reply.text === undefined) response.destroy();
  else if ("events" in reply) finish(stream(response, reply.events), reply.after);
  else if ("raw" in reply) write(reply.status ?? 200, reply.raw, reply.headers);
  else if ("error" in reply)
    write(reply.status, JSON.stringify(format.error(reply.status, reply.error)), reply.headers);
  else if (request.body.stream || request.path.includes("alt=sse")) {
    const { opening, closing } = format.stream(format.answer(request, reply));
    if ("hang" in reply) stream(response, opening);
    else if ("drop" in reply) stream(response, opening).write("\n", () => response.destroy());
    else stream(response, [...opening, ...closing]).end();
  } else if (!("hang" in reply)) write(200, JSON.stringify(format.answer(request, reply)));
}

function finish(response: ServerResponse, how: "hang" | "drop" | "reset" | undefined): void {
  if (how === undefined) response.end();
  if (how === "drop") response.write("\n", () => response.destroy());
  if (how === "reset") response.write("\n", () => response.socket?.resetAndDestroy());
}

function stream(response: ServerResponse, events: Body[]): ServerResponse {
  response.writeHead(200, { "content-type": "text/event-stream" });
  for (const event of events) {
    const name = event.type ? `event: ${event.type}\n` : "";
    response.write(`${name}data: ${typeof event === "string" ? event : JSON.stringify(event)}\n\n`);
  }
  return response;
}
