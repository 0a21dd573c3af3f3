// This module does not use `fetch`, because that ignores proxy settings.
import { get as getHttp, type IncomingMessage, type RequestOptions } from "node:http";
import { get as getHttps } from "node:https";
import { pipeline } from "node:stream";
import { createGunzip } from "node:zlib";
import { HttpProxyAgent } from "http-proxy-agent";
import { HttpsProxyAgent } from "https-proxy-agent";
import { getProxyForUrl } from "proxy-from-env";

const MAX_REDIRECTS = 20;
const REDIRECTS = [301, 302, 303, 307, 308];
const SILENCE_MS = 5 * 60_000;

function request(url: URL, signal: AbortSignal | undefined): Promise<IncomingMessage> {
  const [get, ProxyAgent] = url.protocol === "https:" ? [getHttps, HttpsProxyAgent] : [getHttp, HttpProxyAgent];
  const proxy = getProxyForUrl(url.href);
  const agent = proxy ? new ProxyAgent(proxy) : undefined;
  const options: RequestOptions = { agent, signal, timeout: SILENCE_MS, headers: { "user-agent": "pawl" } };
  return new Promise((resolve, reject) => {
    // A request that is still waiting for its proxy tunnel ignores the signal, so reject here too.
    signal?.addEventListener("abort", () => reject(signal.reason));
    const sent = get(url, options, resolve).on("error", reject);
    sent.on("timeout", () => sent.destroy(new Error("the server stopped answering")));
  });
}

/** Returns the body of a URL. `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY` choose the proxy anew for each redirect. */
export async function download(location: string, signal?: AbortSignal): Promise<AsyncIterable<Buffer>> {
  let url = new URL(location);
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    const response = await request(url, signal);
    const { statusCode = 0, headers } = response;
    if (statusCode >= 200 && statusCode < 300) {
      // Some servers mark every .tgz as gzip-encoded. A pin is the hash of the decoded bytes. Errors reach the caller
      // through the stream.
      return headers["content-encoding"] === "gzip" ? pipeline(response, createGunzip(), () => {}) : response;
    }
    response.destroy();
    if (!REDIRECTS.includes(statusCode) || !headers.location) throw new Error(`the server answered ${statusCode}`);
    url = new URL(headers.location, url);
  }
  throw new Error(`it redirects more than ${MAX_REDIRECTS} times`);
}
