// Starts the sandbox, serves its network, passes signals on, and returns when every process in it has gone.
import { spawn } from "node:child_process";
import { once } from "node:events";
import type { AddressInfo, Server } from "node:net";
import type { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { identify, isAlive } from "../../base/process.ts";
import { type Address, formatAddress } from "../hosts.ts";
import { KILL_SIGNAL, type SandboxEvent } from "../policy.ts";
import type { ExitStatus, InitCommand, InitMessage } from "./protocol.ts";
import { forward, NetworkProxy, proxyVariables } from "./proxy.ts";

/** This is shorter than the grace period that Pawl gives the launcher, which must still import the work in git. */
const GRACE_MS = 1000;
/**
 * Pawl sends SIGTERM to all of a unit's processes. bubblewrap must ignore it, or its death would kill the others at
 * once.
 */
const IGNORE_SIGNALS = ["-c", 'trap "" TERM INT HUP; exec "$@"', "sh"];

export interface SandboxOptions {
  /** The command that starts the init process in a sandbox. It may write `{ "child-pid" }` to descriptor 4. */
  argv: string[];
  start: Extract<InitCommand, { start: unknown }>["start"];
  hosts: string[];
  forwards: Address[];
  onEvent(event: SandboxEvent): void;
}

/** Waits for the sandbox's first process to end, which happens only after all the others have. */
async function endAll(info: Promise<number | undefined>): Promise<void> {
  const pid = await info;
  const first = pid === undefined ? undefined : identify(pid);
  while (first && isAlive(first)) await sleep(2);
}

/** Returns the program's exit status, or undefined if the sandbox could not be set up and the program never started. */
export async function runSandbox({
  argv,
  start,
  hosts,
  forwards,
  onEvent,
}: SandboxOptions): Promise<ExitStatus | undefined> {
  const refused = new Set<string>();
  const proxy = new NetworkProxy(hosts, (host) => {
    if (refused.size < 100 && !refused.has(host)) onEvent({ host });
    refused.add(host);
  });
  const child = spawn("/bin/sh", [...IGNORE_SIGNALS, ...argv], {
    cwd: "/",
    env: { PAWL_SPOOL: process.env.PAWL_SPOOL },
    stdio: [0, 1, 2, "ipc", "pipe"],
    detached: true,
  });
  const info = text(child.stdio[4] as Readable).then(
    (json) => Number(/"child-pid": (\d+)/.exec(json)?.[1]) || undefined,
  );
  const send = (message: InitCommand): void => void child.send(message, () => {});
  let port = 0;
  let exitStatus: ExitStatus | undefined;

  child.on("message", (message: InitMessage, server: Server) => {
    // Only `ended` is accepted once the program runs, because the program could pose as the init process.
    if (exitStatus) {
      if ("ended" in message) exitStatus = message.ended;
    } else if ("listening" in message) {
      const { forward: address } = message.listening;
      if (!address) port = (server.address() as AddressInfo).port;
      server.on("connection", (client) => (address ? forward(client, address) : proxy.accept(client)));
    } else if ("ready" in message) {
      for (const address of message.ready.unforwarded)
        onEvent({
          notice: `The sandbox cannot forward ${formatAddress(address)}, since it may not listen on that port.`,
        });
      exitStatus = { code: null, signal: "SIGKILL" };
      send({ start: { ...start, env: { ...start.env, ...proxyVariables(port) } } });
    }
  });
  const kill = (): void => void child.kill("SIGKILL");
  const stop = (signal: NodeJS.Signals): void => {
    if (!exitStatus) kill();
    exitStatus ??= { code: null, signal };
    send({ signal });
    if (signal === "SIGTERM") setTimeout(kill, GRACE_MS);
  };
  process
    .on("SIGINT", stop)
    .on("SIGTERM", stop)
    .on(KILL_SIGNAL, () => stop("SIGKILL"));
  send({ listen: forwards });

  await Promise.all([once(child, "exit"), once(child, "disconnect")]);
  await endAll(info);
  return exitStatus;
}
