import type { Agent } from "node:http";
import { HttpsProxyAgent } from "https-proxy-agent";

const tunnels = new Map<string, Agent>();

/** One agent for each proxy, so that calls share its connections. */
export function tunnelThrough(proxy: string): Agent {
  const tunnel = tunnels.get(proxy) ?? new HttpsProxyAgent(proxy, { keepAlive: true });
  tunnels.set(proxy, tunnel);
  return tunnel;
}
