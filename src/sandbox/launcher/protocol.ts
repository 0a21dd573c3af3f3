// The launcher and the init process inside the sandbox talk over Node's IPC channel, which can carry listening sockets.
import type { Address } from "../hosts.ts";

export type InitCommand =
  /** Asks for a listening socket for the proxy, and one for each of these forwarded ports. */
  | { listen: Address[] }
  | { start: { argv: string[]; cwd: string; env: Record<string, string> } }
  | { signal: NodeJS.Signals };

export type ExitStatus = { code: number | null; signal: NodeJS.Signals | null; spawnError?: string };

export type InitMessage =
  /** Sent with a listening socket. The proxy's socket has no `forward`. */
  { listening: { forward?: Address } } | { ready: { unforwarded: Address[] } } | { ended: ExitStatus };
