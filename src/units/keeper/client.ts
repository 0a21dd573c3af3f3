import { spawn } from "node:child_process";
import type { Socket } from "node:net";
import { jsonLines, type Order, type Reply } from "./protocol.ts";

/** With `died`, the keeper ended before it replied. */
export type Answer = Partial<Reply> & { died?: string };

interface Connection {
  orders: Socket;
  replies: Socket;
  waiting: Map<string, (answer: Answer) => void>;
}

/** The engine's side of its keeper, which is started when it is needed, and again if it dies. */
export class KeeperClient {
  readonly #entry: string;
  readonly #env: NodeJS.ProcessEnv;
  #connection: Connection | undefined;

  constructor(entry: string, env: NodeJS.ProcessEnv) {
    this.#entry = entry;
    this.#env = env;
  }

  connect(): Connection {
    this.#connection ??= this.#start();
    return this.#connection;
  }

  send(order: Order): Promise<Answer> {
    const { orders, replies, waiting } = this.connect();
    orders.write(`${JSON.stringify(order)}\n`);
    replies.ref();
    return new Promise((resolve) => waiting.set(order.spool, resolve));
  }

  /** The keeper finishes what it holds, and exits. */
  close(): void {
    this.#connection?.orders.end();
    this.#connection = undefined;
  }

  #start(): Connection {
    const env = Object.fromEntries(Object.entries(this.#env).filter(([name]) => !name.startsWith("NODE_")));
    env.PATH = `/usr/bin:/bin:${env.PATH}`;
    const args = [this.#entry, String(process.pid)];
    const child = spawn(process.execPath, args, { cwd: "/", env, stdio: ["pipe", "pipe", "ignore"], detached: true });
    const connection: Connection = {
      orders: child.stdin as Socket,
      replies: child.stdout as Socket,
      waiting: new Map(),
    };
    const { orders, replies, waiting } = connection;
    const onReply = (reply: Reply): void => {
      waiting.get(reply.spool)?.(reply);
      waiting.delete(reply.spool);
      if (waiting.size === 0) replies.unref();
    };
    const onDeath = (died: string): void => {
      if (this.#connection === connection) this.#connection = undefined;
      for (const resolve of waiting.values()) resolve({ died });
    };
    child.on("error", (error) => onDeath(error.message));
    child.on("close", (code, signal) => onDeath(signal ?? `exit code ${code}`));
    // Its output closes a moment before its exit is known, and the engine must live through that moment.
    replies.on("end", () => child.ref());
    replies.setEncoding("utf8").on("data", jsonLines(onReply));
    // A write fails only when the keeper has died, which `close` reports.
    orders.on("error", () => {});
    for (const handle of [child, orders, replies]) handle.unref();
    return connection;
  }
}
