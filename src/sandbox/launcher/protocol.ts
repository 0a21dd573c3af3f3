// The launcher and the init process inside the sandbox talk over Node's IPC channel, which can carry listening sockets.
import type { Address } from "../hosts.ts";

export type InitCommand =
  /** Listen for the proxy, and for each of these. */
  | { listen: Address[] }
  | { start: { argv: string[]; cwd: string; env: Record<string, string> } }
  | { signal: NodeJS.Signals };

export type ExitStatus = { code: number | null; signal: NodeJS.Signals | null; spawnError?: string };

export type InitMessage =
  /** With the server. Without a forward, it is the proxy's. */
  { listening: { forward?: Address } } | { ready: { unforwarded: Address[] } } | { ended: ExitStatus };
