import { spawn } from "node:child_process";
import type { Socket } from "node:net";
import { PawlError } from "../../base/errors.ts";
import { platform } from "../../base/platform/index.ts";
import { jsonLines, type Reply, type RequestEnvelope, type SupervisorRequest } from "./protocol.ts";

/**
 * A supervisor forks one process at a time. A second one is started after this many requests have found the first busy.
 */
const BUSY_REQUESTS = 32;
const BUSY_AT = 4;

/** With `died`, the supervisor ended before it replied. */
export type SupervisorReply = Partial<Reply> & { died?: string };

function supervisorEnvironment(caller: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  return {
    ...Object.fromEntries(Object.entries(caller).filter(([name]) => !name.startsWith("NODE_"))),
    PATH: `/usr/bin:/bin:${caller.PATH}`,
    // Each thread's arena, like its stack, is one more thing to copy at every fork.
    MALLOC_ARENA_MAX: "1",
  };
}

/** A call needs the caller's certificate authorities, and none of its options that load code or open a debugger. */
function callsEnvironment(caller: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const options = `${caller.NODE_OPTIONS ?? ""} ${process.execArgv.join(" ")}`;
  const forNetwork = options.match(/--(use-\w+-ca|tls-|dns-result-request|(no-)?network-family|openssl-)\S*/g);
  return { ...caller, NODE_OPTIONS: forNetwork?.join(" "), NODE_V8_COVERAGE: undefined };
}

/** Sends requests to a supervisor. */
export interface Supervisor {
  send(request: SupervisorRequest): Promise<SupervisorReply>;
}

/** The connection to one supervisor process. It keeps Pawl alive only while a request is pending. */
class Connection {
  readonly waiting = new Map<number, (answer: SupervisorReply) => void>();
  dead = false;
  #lastId = 0;
  readonly #requests: Socket;
  readonly #replies: Socket;

  constructor(entry: string, env: NodeJS.ProcessEnv) {
    const child = spawn(process.execPath, ["--v8-pool-size=1", entry, String(process.pid)], {
      cwd: "/",
      env,
      stdio: ["pipe", "pipe", "ignore"],
      detached: true,
    });
    child.on("error", (error) => this.#onDeath(error.message));
    child.on("close", (code, signal) => this.#onDeath(signal ?? `exit code ${code}`));
    // A write fails only when the supervisor has died, which `close` reports.
    this.#requests = (child.stdin as Socket).on("error", () => {});
    this.#replies = (child.stdout as Socket).setEncoding("utf8");
    this.#replies.on("data", jsonLines(this.#onReply.bind(this)));
    // The supervisor's output closes just before its exit is reported, and Pawl must stay alive in between.
    this.#replies.on("end", () => child.ref());
    // Under Bun the pipe for requests is not a socket, and has no `unref`.
    for (const handle of [child, this.#requests, this.#replies]) handle.unref?.();
  }

  send(request: SupervisorRequest): Promise<SupervisorReply> {
    const id = ++this.#lastId;
    this.#requests.write(`${JSON.stringify({ id, request } satisfies RequestEnvelope)}\n`);
    this.#replies.ref();
    return new Promise((resolve) => this.waiting.set(id, resolve));
  }

  close(): void {
    this.#requests.end();
    this.#replies.unref();
  }

  #onReply(reply: Reply): void {
    this.waiting.get(reply.id)?.(reply);
    this.waiting.delete(reply.id);
    if (this.waiting.size === 0) this.#replies.unref();
  }

  #onDeath(died: string): void {
    this.dead = true;
    for (const resolve of this.waiting.values()) resolve({ died });
  }
}

/** Sends requests to the supervisors of processes. It starts them on demand, and again if they die. */
export class SupervisorClient implements Supervisor {
  readonly #entry: string;
  readonly #env: NodeJS.ProcessEnv;
  readonly #connections: Connection[] = [];
  #busyRequests = 0;

  constructor(entry: string, env: NodeJS.ProcessEnv) {
    this.#entry = entry;
    this.#env = supervisorEnvironment(env);
  }

  warm(): void {
    if (!platform.refusal) this.#connection(0);
  }

  send(request: SupervisorRequest): Promise<SupervisorReply> {
    const { refusal } = platform;
    if (refusal) throw new PawlError("PLATFORM_UNSUPPORTED", refusal.message, refusal);
    const first = this.#connection(0);
    if (first.waiting.size >= BUSY_AT) this.#busyRequests++;
    const second = this.#busyRequests > BUSY_REQUESTS && first.waiting.size > 0 ? this.#connection(1) : first;
    return (second.waiting.size < first.waiting.size ? second : first).send(request);
  }

  /** Disconnects. The supervisors finish their running work and then exit. */
  close(): void {
    for (const connection of this.#connections.splice(0)) connection.close();
  }

  #connection(index: number): Connection {
    let connection = this.#connections[index];
    if (!connection || connection.dead) {
      connection = new Connection(this.#entry, this.#env);
      this.#connections[index] = connection;
    }
    return connection;
  }
}

/** Sends requests to the supervisor of model calls. It starts that at the first call, and again if it dies. */
export class CallSupervisorClient implements Supervisor {
  readonly #entry: string;
  readonly #env: NodeJS.ProcessEnv;
  #connection: Connection | undefined;

  constructor(entry: string, env: NodeJS.ProcessEnv) {
    this.#entry = entry;
    this.#env = env;
  }

  send(request: SupervisorRequest): Promise<SupervisorReply> {
    if (!this.#connection || this.#connection.dead)
      this.#connection = new Connection(this.#entry, callsEnvironment(this.#env));
    return this.#connection.send(request);
  }

  close(): void {
    this.#connection?.close();
    this.#connection = undefined;
  }
}
