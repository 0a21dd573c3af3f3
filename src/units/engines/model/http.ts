import type { IncomingHttpHeaders, IncomingMessage } from "node:http";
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

/**
 * Posts once and follows no redirect. This is not `fetch`, which gives up on a server that thinks for five minutes,
 * knows no proxy, and takes twice as long.
 */
export async function post(url: URL, { headers, body, maxBytes, signal }: HttpRequest): Promise<HttpResponse> {
  const secure = url.protocol === "https:";
  const { request } = secure ? await import("node:https") : await import("node:http");
  const proxy = secure && getProxyForUrl(url.href);
  const agent = proxy ? (await import("./tunnel.ts")).tunnelThrough(proxy) : undefined;
  signal.throwIfAborted();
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
