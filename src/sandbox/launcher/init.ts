// The first process in a sandbox. It hands the launcher sockets that listen in the sandbox's own network, so nothing
// here relays a byte. Then it starts the unit's program, and tells how that ended.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:net";
import type { Address } from "../hosts.ts";
import type { InitCommand, InitMessage } from "./protocol.ts";

let group: number | undefined;

function send(message: InitMessage, server?: ReturnType<typeof createServer>): Promise<unknown> {
  return new Promise((sent) => process.send?.(message, server, {}, sent));
}

async function handOver(host: string, port: number, forward?: Address): Promise<boolean> {
  const server = createServer();
  const isListening = await once(server.listen(port, host), "listening").then(
    () => true,
    () => false,
  );
  if (isListening) await send({ listening: { forward } }, server);
  server.close();
  return isListening;
}

async function listen(forwards: Address[]): Promise<void> {
  const unforwarded: Address[] = [];
  for (const forward of forwards) {
    const { host, port } = forward;
    const isOwnAddress = /^127\.(?!0\.0\.1$)/.test(host);
    if (!(await handOver(isOwnAddress ? host : "127.0.0.1", port, forward))) unforwarded.push(forward);
    if (!isOwnAddress) await handOver("::1", port, forward);
  }
  await handOver("127.0.0.1", 0);
  await send({ ready: { unforwarded } });
}

function signalGroup(signal: NodeJS.Signals): void {
  try {
    if (group !== undefined) process.kill(-group, signal);
  } catch {
    // The whole group has already ended.
  }
}

function start({ argv: [program = "", ...args], cwd, env }: Extract<InitCommand, { start: unknown }>["start"]): void {
  const end = (ended: Extract<InitMessage, { ended: unknown }>["ended"]): unknown =>
    send({ ended }).then(() => process.exit());
  const child = spawn(program, args, { cwd, env, stdio: "inherit", detached: true });
  group = child.pid;
  child.on("exit", (code, signal) => end({ code, signal }));
  child.on("error", ({ code }: NodeJS.ErrnoException) => end({ code: 127, signal: null, spawnError: code }));
}

// Agents end their servers with `pkill node`, which must not take the sandbox down.
process.title = "pawl-sandbox";
for (const signal of ["SIGTERM", "SIGINT", "SIGHUP", "SIGUSR1"] as const) process.on(signal, () => {});
process.on("disconnect", () => {
  signalGroup("SIGKILL");
  process.exit(1);
});
process.on("message", (command: InitCommand) => {
  if ("listen" in command) void listen(command.listen);
  else if ("start" in command) start(command.start);
  else signalGroup(command.signal);
});
