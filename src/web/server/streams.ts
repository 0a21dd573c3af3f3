// Streams go over WebSockets, because a browser allows all the pages of one host only six plain connections together.
import { once } from "node:events";
import type { Server } from "node:http";
import { type WebSocket, WebSocketServer } from "ws";
import { PawlError, serializeError } from "../../base/errors.ts";
import { isOwnOrigin, isToken, unauthorized } from "./guard.ts";
import { type Services, STREAMS } from "./operations.ts";

const LARGEST_REQUEST = 64 * 1024;

/**
 * Serves the streams, and returns a function that ends them all. A socket's first message has the token and the input.
 */
export function serveStreams(server: Server, services: Services, token: string): () => void {
  const sockets = new WebSocketServer({ noServer: true, maxPayload: LARGEST_REQUEST });
  const streams = new Map(Object.entries(STREAMS).map(([name, open]) => [`/api/${name}`, open]));
  server.on("upgrade", (request, socket, head) => {
    const open = streams.get(request.url ?? "");
    socket.on("error", () => socket.destroy());
    if (!open || !isOwnOrigin(request.headers)) return void socket.end("HTTP/1.1 403 Forbidden\r\n\r\n");
    sockets.handleUpgrade(request, socket, head, (client) => {
      void answer(client, token, (input, signal) => open(services, input, signal));
    });
  });
  return () => {
    for (const client of sockets.clients) client.terminate();
  };
}

async function answer(
  client: WebSocket,
  token: string,
  open: (input: never, signal: AbortSignal) => AsyncIterable<unknown>,
): Promise<void> {
  const gone = new AbortController();
  client.on("close", () => gone.abort()).on("error", () => client.terminate());
  // Waiting for each message to leave keeps a slow page from filling the server's memory.
  const send = (message: object): Promise<unknown> => new Promise((sent) => client.send(JSON.stringify(message), sent));
  try {
    const [message] = await once(client, "message", { signal: gone.signal });
    const { token: given, input } = requestIn(String(message));
    if (!isToken(token, String(given))) throw unauthorized();
    for await (const result of open(input, gone.signal)) await send({ result });
  } catch (error) {
    await send({ error: serializeError(error) });
  }
  client.close();
}

function requestIn(text: string): { token: unknown; input: never } {
  try {
    return Object(JSON.parse(text));
  } catch {
    throw new PawlError("USAGE", "The request is not JSON");
  }
}
