// The only way out of a sandbox's network: an HTTP proxy for the listed hosts, and plain TCP for forwarded ports.
import { lookup } from "node:dns/promises";
import { once } from "node:events";
import { Agent, createServer, type IncomingMessage, request, type ServerResponse } from "node:http";
import { BlockList, connect, isIP, type Socket } from "node:net";
import { networkInterfaces } from "node:os";
import { type Duplex, pipeline } from "node:stream";
import { getProxyForUrl } from "proxy-from-env";
import { messageOf } from "../../base/errors.ts";
import { type Address, addressOf, admission, formatAddress, isLoopback, lineToAllow } from "../hosts.ts";

/** This machine, and the link-local addresses at which clouds hand out credentials. */
const LOCAL = new BlockList();
LOCAL.addSubnet("0.0.0.0", 8);
LOCAL.addSubnet("127.0.0.0", 8);
LOCAL.addSubnet("169.254.0.0", 16);
LOCAL.addSubnet("::", 127, "ipv6");
LOCAL.addSubnet("fe80::", 10, "ipv6");
LOCAL.addAddress("fd00:ec2::254", "ipv6");

const HOP_HEADERS = ["proxy-connection", "proxy-authorization", "connection"];

class Refusal extends Error {}

function isLocal(address: string): boolean {
  const familyOf = (each: string): "ipv4" | "ipv6" => (isIP(each) === 6 ? "ipv6" : "ipv4");
  // A server that listens on all interfaces also answers at their addresses, and those can change at any time.
  const own = new BlockList();
  for (const each of Object.values(networkInterfaces()).flat())
    if (each) own.addAddress(each.address, familyOf(each.address));
  return [LOCAL, own].some((list) => list.check(address, familyOf(address)));
}

function join(one: Duplex, other: Duplex): void {
  pipeline(one, other, () => {});
  pipeline(other, one, () => {});
}

async function dial({ host, port }: Address): Promise<Socket> {
  const socket = connect({ host, port, allowHalfOpen: true, noDelay: true });
  await once(socket, "connect");
  return socket;
}

export function forward(client: Socket, address: Address): void {
  client.allowHalfOpen = true;
  client.on("error", () => {});
  dial(address).then(
    (server) => join(client, server),
    () => client.resetAndDestroy(),
  );
}

/** The user's own proxy for this request, if they have one. */
function upstreamFor(scheme: "http" | "https", address: Address): URL | undefined {
  const proxy = isLoopback(address.host) ? "" : getProxyForUrl(`${scheme}://${formatAddress(address)}`);
  return proxy ? new URL(proxy) : undefined;
}

async function askUpstream(
  proxy: URL,
  options: { method?: string; path?: string; headers: object },
): Promise<ReturnType<typeof request>> {
  const { request: send } = proxy.protocol === "https:" ? await import("node:https") : { request };
  const login = Buffer.from(decodeURIComponent(`${proxy.username}:${proxy.password}`)).toString("base64");
  const headers = { ...options.headers, ...(proxy.username && { "proxy-authorization": `Basic ${login}` }) };
  return send(proxy.origin, { ...options, headers, agent: false });
}

async function tunnelThrough(proxy: URL, address: Address): Promise<Duplex> {
  const path = formatAddress(address);
  const asking = await askUpstream(proxy, { method: "CONNECT", path, headers: { host: path } });
  const [{ statusCode }, socket, head] = (await once(asking.end(), "connect")) as [IncomingMessage, Duplex, Buffer];
  if (statusCode !== 200) throw new Error(`The proxy ${proxy.host} answered ${statusCode}`);
  socket.unshift(head);
  return socket;
}

export class NetworkProxy {
  readonly #server = createServer({ requestTimeout: 0 });
  readonly #hosts: string[];
  readonly #onRefused: (address: string) => void;

  constructor(hosts: string[], onRefused: (address: string) => void) {
    this.#hosts = hosts;
    this.#onRefused = onRefused;
    this.#server.on("connect", (asked: IncomingMessage, client: Duplex, head: Buffer) => {
      client.on("error", () => {});
      this.#tunnel(asked, client, head).catch((error) =>
        client.end(
          `HTTP/1.1 ${error instanceof Refusal ? "403 Forbidden" : "502 Bad Gateway"}\r\n\r\n${messageOf(error)}\n`,
        ),
      );
    });
    this.#server.on("request", (asked, response) =>
      this.#relay(asked, response).catch((error) =>
        response.writeHead(error instanceof Refusal ? 403 : 502).end(`${messageOf(error)}\n`),
      ),
    );
  }

  accept(client: Socket): void {
    client.allowHalfOpen = true;
    this.#server.emit("connection", client);
  }

  /** Gives the address to connect to. A name is looked up once, so it cannot be checked as one address and used as another. */
  async #admit(address: Address | undefined, isDirect: boolean): Promise<Address> {
    if (!address) throw new Refusal("Pawl's sandbox accepts only proxy requests on this port.");
    const { host, port } = address;
    const admitted = admission(this.#hosts, address);
    if (admitted === "named") return address;
    if (admitted && !isLoopback(host) && !(isIP(host) && isLocal(host))) {
      if (!isDirect) return address;
      const found = await lookup(host, { all: true });
      const usable = found.find(({ family }) => family === 4) ?? found[0];
      if (usable && !found.some((each) => isLocal(each.address))) return { host: usable.address, port };
    }
    const refused = formatAddress(address);
    this.#onRefused(refused);
    throw new Refusal(`Pawl's sandbox does not allow ${refused}. The workflow would need ${lineToAllow([refused])}`);
  }

  async #tunnel({ url }: IncomingMessage, client: Duplex, head: Buffer): Promise<void> {
    const wanted = addressOf(`https://${url}`);
    const upstream = wanted && upstreamFor("https", wanted);
    const address = await this.#admit(wanted, !upstream);
    const server = await (upstream ? tunnelThrough(upstream, address) : dial(address));
    client.write("HTTP/1.1 200 Connection Established\r\n\r\n");
    server.write(head);
    join(client, server);
  }

  async #relay(asked: IncomingMessage, response: ServerResponse): Promise<void> {
    const { method, url = "" } = asked;
    const wanted = addressOf(url);
    const upstream = wanted && upstreamFor("http", wanted);
    const address = await this.#admit(wanted, !upstream);
    const { host, pathname, search, protocol, origin } = new URL(url);
    if (protocol !== "http:") throw new Error("Pawl's sandbox takes an https URL only through CONNECT.");
    const own = Object.entries(asked.headers).filter(([name]) => !HOP_HEADERS.includes(name));
    const headers = { ...Object.fromEntries(own), host };
    const outgoing = upstream
      ? await askUpstream(upstream, { method, path: origin + pathname + search, headers })
      : request({ ...address, method, path: pathname + search, headers, agent: new Agent() });
    outgoing.on("error", () => {});
    response.on("close", () => outgoing.destroy());
    asked.pipe(outgoing);
    const [answer] = (await once(outgoing, "response")) as [IncomingMessage];
    pipeline(answer, response.writeHead(answer.statusCode as number, answer.rawHeaders), () => {});
  }
}

/**
 * Returns the variables that point a process at the proxy. Its own servers and forwarded ports are reached directly.
 */
export function proxyVariables(port: number): Record<string, string> {
  const [url, direct] = [`http://127.0.0.1:${port}`, "localhost,127.0.0.1,::1"];
  const variables = Object.entries({ http_proxy: url, https_proxy: url, no_proxy: direct });
  return {
    ...Object.fromEntries(
      variables.flatMap(([name, value]) => [
        [name, value],
        [name.toUpperCase(), value],
      ]),
    ),
    NODE_USE_ENV_PROXY: "1",
  };
}
