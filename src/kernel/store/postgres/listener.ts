import type { Client, ClientConfig } from "pg";
import { ignore, type Pool } from "./connection.ts";

const RECONNECT_MS = 1000;

interface PoolInsides {
  Client: new (options: ClientConfig) => Client & { unref(): void };
  options: ClientConfig;
}

/**
 * Listens on a connection of its own, made as the pool makes them: one that was taken from the pool would be missed by
 * the host, and would keep the process alive. Gives the function that stops it.
 */
export function listen(pool: Pool, channel: string, hear: (payload: string) => void): () => Promise<void> {
  const { Client, options } = pool as unknown as PoolInsides;
  let client: InstanceType<PoolInsides["Client"]>;
  let timer: NodeJS.Timeout | undefined;

  const again = (): void => {
    timer = setTimeout(connect, RECONNECT_MS).unref();
  };

  async function connect(): Promise<void> {
    const own = new Client(options);
    client = own;
    own.on("error", ignore).once("end", again);
    own.on("notification", ({ payload = "" }) => hear(payload));
    try {
      await own.connect();
      await own.query(`LISTEN ${channel}`);
      own.unref();
    } catch {
      // The poll covers for it until the next try.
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
