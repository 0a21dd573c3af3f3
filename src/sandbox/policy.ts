// What an engine tells the launcher, and what the launcher tells of a start. Neither holds a secret.
import { appendFileSync, existsSync, readFileSync } from "node:fs";

/**
 * A folder that holds an agent's state beside its settings. The agent sees a private copy of it, so a hook or a server
 * that it adds there is gone with the sandbox.
 */
export interface AgentHome {
  path: string;
  /** The entries that it really writes: its log-in and its conversations. A missing folder, named with a `/`, is made. */
  state: string[];
  /** The folders that it starts without, because it writes to them and nothing there need last. Others are read-only. */
  scratch?: string[];
  /** More files for the copy, by their names there. */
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

/** The launcher runs outside the sandbox, so the unit's variables reach it under names that steer nothing. */
export const INSIDE_PREFIX = "_";

export type SandboxEvent =
  /** A host that was refused. */
  | { host: string }
  | { notice: string }
  /** The system's code for why the program could not start. */
  | { spawnError: string }
  /** Why the sandbox could not start, or could not hand back its work. */
  | { fault: string };

const reportOf = (spool: string): string => `${spool}.sandbox`;

export function report(spool: string, event: SandboxEvent): void {
  appendFileSync(reportOf(spool), `${JSON.stringify(event)}\n`, { mode: 0o600 });
}

/** A line that a power cut has torn has no end, and is left out. */
export function eventsOf(spool: string): SandboxEvent[] {
  const lines = existsSync(reportOf(spool)) ? readFileSync(reportOf(spool), "utf8").split("\n") : [];
  return lines.slice(0, -1).map((line) => JSON.parse(line));
}

/** On this the launcher kills the program. SIGKILL would end the launcher too, before it had handed back the work in git. */
export const KILL_SIGNAL = "SIGHUP";
