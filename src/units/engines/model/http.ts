import type { Agent, IncomingHttpHeaders, IncomingMessage } from "node:http";
import { getProxyForUrl } from "proxy-from-env";

export interface HttpResponse {
  status: number;
  headers: IncomingHttpHeaders;
  /** Undefined when it is longer than `maxBytes`. */
  text: string | undefined;
}

interface HttpRequest {
  headers: Record<string, string>;
  body: string;
  maxBytes: number;
  signal: AbortSignal;
}

const tunnels = new Map<string, Agent>();

/**
 * Posts once and follows no redirect. This is not `fetch`, which gives up on a server that thinks for five minutes,
 * knows no proxy, and takes twice as long.
 */
export async function post(url: URL, { headers, body, maxBytes, signal }: HttpRequest): Promise<HttpResponse> {
  const secure = url.protocol === "https:";
  const { request } = secure ? await import("node:https") : await import("node:http");
  const agent = secure ? await tunnelTo(url) : undefined;
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    // A request that still waits for its tunnel does not hear the signal.
    signal.addEventListener("abort", () => reject(signal.reason));
    request(url, { method: "POST", headers, agent, signal }, resolve).on("error", reject).end(body);
  });
  return { status: response.statusCode ?? 0, headers: response.headers, text: await read(response, maxBytes) };
}

async function read(response: IncomingMessage, maxBytes: number): Promise<string | undefined> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of response) {
    bytes += chunk.length;
    if (bytes > maxBytes) return undefined;
    chunks.push(chunk);
  }
  return new TextDecoder().decode(Buffer.concat(chunks));
}

async function tunnelTo(url: URL): Promise<Agent | undefined> {
  const proxy = getProxyForUrl(url.href);
  if (!proxy) return undefined;
  const { HttpsProxyAgent } = await import("https-proxy-agent");
  if (!tunnels.has(proxy)) tunnels.set(proxy, new HttpsProxyAgent(proxy, { keepAlive: true }));
  return tunnels.get(proxy);
}
