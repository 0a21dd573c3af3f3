import { type IncomingMessage, request as plainRequest } from "node:http";
import { getProxyForUrl } from "proxy-from-env";

interface HttpRequest {
  headers: Record<string, string>;
  body: string;
  signal: AbortSignal;
  /** The whole request has left this machine, so the server may be working on it. */
  onSent(): void;
}

/**
 * Posts once and follows no redirect. This is not `fetch`, which gives up on a server that thinks for five minutes,
 * knows no proxy, and takes twice as long.
 */
export async function post(address: string, { headers, body, signal, onSent }: HttpRequest): Promise<IncomingMessage> {
  const isSecure = address.startsWith("https:");
  const request = isSecure ? (await import("node:https")).request : plainRequest;
  const proxy = isSecure && getProxyForUrl(address);
  const agent = proxy ? (await import("./tunnel.ts")).tunnelThrough(proxy) : undefined;
  signal.throwIfAborted();
  return new Promise<IncomingMessage>((resolve, reject) => {
    const outgoing = request(address, { method: "POST", headers, agent }, resolve).on("error", reject);
    // A request that still waits for its tunnel reports no error when it is destroyed.
    signal.addEventListener("abort", () => {
      outgoing.destroy();
      reject(signal.reason);
    });
    outgoing.end(body, onSent);
  });
}
