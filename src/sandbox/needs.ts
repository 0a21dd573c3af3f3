import { hostsOf } from "./hosts.ts";
import type { Variables } from "./paths.ts";
import type { AgentHome } from "./policy.ts";

/** What an agent itself needs in a sandbox, whatever its unit may do. All paths are absolute. */
export interface Needs {
  /** The vendor's hosts, each as `host`, `*.host` or `host:port`. */
  hosts?: string[];
  /**
   * Matches the names of the agent's variables. It gets them even if they are secrets, and may reach the base URLs in
   * them.
   */
  variables?: RegExp;
  /**
   * The texts of the agent's settings files. It may reach the base URLs in them, and gets the key variables that they
   * name.
   */
  settings?: string[];
  /** The folders in which the agent keeps its settings and state. It sees a private copy of each. */
  homes?: AgentHome[];
  /** More paths that the agent may read. */
  read?: string[];
  /** More paths that the agent may write. */
  write?: string[];
  /** Folders that stay read-only although they lie in a writable one. */
  protect?: string[];
  /** More variables to set. */
  env?: Record<string, string>;
}

const URL_VARIABLE = /_(URL|ENDPOINT|HOST|BASE)$/;
const BASE_URL = /(?:base_?url|api_?base|endpoint)["']?\s*[:=]\s*["']?(https?:\/\/[^\s"']+)/gi;
/** Codex's `env_key = "NAME"`, and OpenCode's `{env:NAME}`. */
const KEY_SOURCE = /(?:env_key\s*=\s*["']|\{env:)(\w+)/g;

function found(pattern: RegExp, texts: string[]): string[] {
  return texts.flatMap((text) => Array.from(text.matchAll(pattern), ([, part]) => part as string));
}

/** The variables that an agent is given, and the hosts that it may reach. */
export function resolveNeeds(
  { hosts = [], variables, settings = [] }: Needs,
  env: Variables,
): { names: string[]; hosts: string[] } {
  const own = Object.keys(env).filter((name) => variables?.test(name));
  const texts = [...settings, ...own.map((name) => env[name] as string)];
  const names = [...own, ...found(KEY_SOURCE, texts)];
  const urls = names.flatMap((name) => (URL_VARIABLE.test(name) && env[name]) || []);
  return { names, hosts: [...hosts, ...hostsOf([...urls, ...found(BASE_URL, texts)])] };
}
