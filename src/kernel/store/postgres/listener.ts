import { randomUUID } from "node:crypto";
import type { Client, ClientConfig } from "pg";
import { ignore } from "./connection.ts";
import type { Server } from "./server.ts";

const RECONNECT_MS = 1000;

interface PoolInternals {
  Client: new (options: ClientConfig) => Client & { unref(): void };
  options: ClientConfig;
}

/**
 * Listens for notifications on a separate connection with the pool's settings. A pooled connection would be unavailable
 * to the application and would keep the process alive. Returns a function that stops listening.
 */
export function listen(
  { pool, statements }: Server,
  channel: string,
  onPayload: (payload: string) => void,
): () => Promise<void> {
  const { Client, options } = pool as unknown as PoolInternals;
  let client: InstanceType<PoolInternals["Client"]>;
  let timer: NodeJS.Timeout | undefined;
  // In transaction mode a pooler would leave the subscription on a session that it lends to other clients. So behind a
  // pooler the real channel is subscribed to only once a notification on this one has come through.
  const probe = `probe_${randomUUID().replaceAll("-", "")}`;

  const again = (): void => {
    timer = setTimeout(connect, RECONNECT_MS).unref();
  };

  async function connect(): Promise<void> {
    const own = new Client(options);
    client = own;
    own.on("error", ignore).once("end", again);
    own.on("notification", ({ channel: heard, payload = "" }) => {
      if (heard === channel) onPayload(payload);
      else if (heard === probe) own.query(`UNLISTEN ${probe}; LISTEN ${channel}`).catch(ignore);
    });
    try {
      await own.connect();
      await own.query(`LISTEN ${statements.isPooled ? probe : channel}`);
      if (statements.isPooled) await pool.query({ text: `NOTIFY ${probe}` });
      own.unref();
    } catch {
      // Polling finds the changes until the next connection succeeds.
      own.end().catch(ignore);
    }
  }

  let connecting = connect();
  return async () => {
    await connecting;
    connecting = Promise.resolve();
    clearTimeout(timer);
    client.off("end", again).end().catch(ignore);
  };
}
