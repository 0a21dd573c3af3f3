// The policy that Pawl gives the launcher, and the events that the launcher reports back. Neither holds a secret.
import { appendFileSync, existsSync, readFileSync } from "node:fs";

/**
 * A folder that holds an agent's state beside its settings. The agent sees a private copy of it, so a hook or a server
 * that it adds there is gone with the sandbox.
 */
export interface AgentHome {
  /** The folder's absolute path. */
  path: string;
  /**
   * The entries whose writes are kept, such as the log-in and conversations. A name that ends in `/` is created if it
   * is missing.
   */
  state: string[];
  /**
   * The folders that the copy leaves out, so that the agent can create throwaway ones. All other folders are read-only.
   */
  scratch?: string[];
  /** More files to put in the copy. Each key is a name in the copy, and its value is the path to copy from. */
  seeds?: Record<string, string>;
}

/** All paths are absolute. */
export interface Policy {
  /** The unit's name. */
  unit: string;
  /** The unit's folder. The workspace is the git checkout that holds it, or else the folder itself. */
  folder: string;
  isReadonly: boolean;
  home: string;
  /** Paths that must be there although they lie in a temporary folder, which is otherwise private. */
  show: string[];
  hide: string[];
  /** Paths to read although they lie in a hidden folder. */
  read: string[];
  write: string[];
  /** Paths that stay read-only although they lie in a writable folder. */
  protect: string[];
  /** Files of settings that are shown without their credentials. */
  scrub: string[];
  homes: AgentHome[];
  /** As `host`, `*.host` or `host:port`. `*` is every host but this machine. */
  hosts: string[];
  /** Pawl's state folder. */
  state: string;
}

/**
 * The launcher runs outside the sandbox, so it gets the unit's variables with this prefix, which keeps them from
 * affecting it.
 */
export const INSIDE_PREFIX = "_";

export type SandboxEvent =
  /** A host that was refused. */
  | { host: string }
  | { notice: string }
  /** The system's code for why the program could not start. */
  | { spawnError: string }
  /** Why the sandbox could not start, or why its work could not be imported. */
  | { fault: string };

const reportOf = (spool: string): string => `${spool}.sandbox`;

export function report(spool: string, event: SandboxEvent): void {
  appendFileSync(reportOf(spool), `${JSON.stringify(event)}\n`, { mode: 0o600 });
}

/** Reads the launcher's events. A last line that a power cut has truncated is left out. */
export function eventsOf(spool: string): SandboxEvent[] {
  const lines = existsSync(reportOf(spool)) ? readFileSync(reportOf(spool), "utf8").split("\n") : [];
  return lines.slice(0, -1).map((line) => JSON.parse(line));
}

/**
 * This signal makes the launcher kill the program. SIGKILL would end the launcher before it had imported the work in
 * git.
 */
export const KILL_SIGNAL = "SIGHUP";
