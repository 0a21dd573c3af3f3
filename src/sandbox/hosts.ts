// Which hosts a sandbox may reach.

/** The common package registries and code hosts. */
export const COMMON_HOSTS = `registry.npmjs.org registry.yarnpkg.com repo.yarnpkg.com nodejs.org jsr.io npm.jsr.io
  pypi.org files.pythonhosted.org conda.anaconda.org repo.anaconda.com
  crates.io index.crates.io static.crates.io static.rust-lang.org proxy.golang.org sum.golang.org
  rubygems.org index.rubygems.org repo.maven.apache.org repo1.maven.org plugins.gradle.org services.gradle.org
  api.nuget.org repo.packagist.org repo.hex.pm builds.hex.pm pub.dev
  github.com api.github.com codeload.github.com *.githubusercontent.com gitlab.com bitbucket.org codeberg.org`.split(
  /\s+/,
);

export const EVERY_HOST = "*";

export interface Address {
  /** In lower case, and without the brackets of an IPv6 address. */
  host: string;
  port: number;
}

/** Returns the address of an HTTP or HTTPS URL, or undefined for any other text. */
export function addressOf(url: string): Address | undefined {
  if (!/^https?:\/\//i.test(url) || !URL.canParse(url)) return undefined;
  const { hostname, port, protocol } = new URL(url);
  return { host: hostname.replace(/^\[|\]$|\.$/g, ""), port: Number(port || (protocol === "https:" ? 443 : 80)) };
}

export function formatAddress({ host, port }: Address): string {
  return `${host.includes(":") ? `[${host}]` : host}:${port}`;
}

/** The entries that allow these URLs, and no other port of their hosts. */
export function hostsOf(urls: string[]): string[] {
  return urls
    .flatMap((url) => addressOf(url) ?? [])
    .flatMap((each) => (each.host.includes("*") ? [] : formatAddress(each)));
}

function parseEntry(entry: string): { host: string; port?: number } {
  const [, host = "", port] = /^\[?(.*?)\]?(?::(\d+))?$/.exec(entry.toLowerCase()) ?? [];
  return { host, port: port === undefined ? undefined : Number(port) };
}

export function isLoopback(host: string): boolean {
  return /^(localhost|127(\.\d+){3}|::1|0\.0\.0\.0)$/.test(host);
}

function isSameHost(one: string, other: string): boolean {
  const names = ["localhost", "127.0.0.1", "::1"];
  return one === other || (names.includes(one) && names.includes(other));
}

/**
 * Returns `named` if an entry names this host, and `matched` if only a wildcard does. A wildcard must not reach this
 * machine.
 */
export function admission(entries: string[], { host, port }: Address): "named" | "matched" | undefined {
  const fitting = entries.map(parseEntry).filter((entry) => (entry.port ?? port) === port);
  if (fitting.some((entry) => isSameHost(entry.host, host))) return "named";
  return fitting.some((entry) => entry.host.startsWith("*") && host.endsWith(entry.host.slice(1)))
    ? "matched"
    : undefined;
}

/** Returns the listed loopback ports, which the sandbox forwards. */
export function forwardsOf(entries: string[]): Address[] {
  const listed = entries.map(parseEntry).filter((entry): entry is Address => isLoopback(entry.host) && !!entry.port);
  return listed.filter(
    (entry, index) =>
      listed.findIndex(({ host, port }) => port === entry.port && isSameHost(host, entry.host)) === index,
  );
}

/** Returns the line that a workflow needs in order to allow these hosts. */
export function lineToAllow(refused: string[]): string {
  const entries = refused.map((each) => (isLoopback(parseEntry(each).host) ? each : each.replace(/:(80|443)$/, "")));
  return `network: [${[...new Set(entries)].map((each) => (each.startsWith("[") ? `"${each}"` : each)).join(", ")}]`;
}
