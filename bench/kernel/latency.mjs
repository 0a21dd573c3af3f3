// Stands on loopback between an engine and PostgreSQL, as a network within one region would.
import { once } from "node:events";
import { connect, createServer } from "node:net";
import pg from "pg";
import { summary } from "../measure.mjs";

const DELAY_MS = 1;
const PINGS = 200;

/** Passes on each chunk no sooner than the delay, in order. A timer alone may fire a millisecond early. */
function delay(from, to) {
  const held = [];
  function release() {
    while (held[0]?.dueAt <= performance.now()) to.write(held.shift().chunk);
    if (held.length > 0) setImmediate(release);
  }
  from.on("data", (chunk) => {
    if (held.push({ chunk, dueAt: performance.now() + DELAY_MS }) === 1) setTimeout(release, DELAY_MS);
  });
}

async function roundTripMs(connectionString) {
  const client = new pg.Client({ connectionString });
  await client.connect();
  const times = [];
  while (times.length < PINGS) {
    const began = performance.now();
    await client.query("SELECT 1");
    times.push(performance.now() - began);
  }
  await client.end();
  return summary(times).median;
}

/** Gives the address that leads to the same server, and how much longer a round trip was measured to take through it. */
export async function withLatency({ url, port }) {
  const listener = createServer({ noDelay: true }, (client) => {
    const server = connect({ port, host: "127.0.0.1", noDelay: true });
    client.on("error", () => {}).on("close", () => server.destroy());
    server.on("error", () => {}).on("close", () => client.destroy());
    delay(client, server);
    server.pipe(client);
  });
  await once(listener.listen(0, "127.0.0.1").unref(), "listening");
  const slow = url.replace(`:${port}/`, `:${listener.address().port}/`);
  return { url: slow, addedMs: (await roundTripMs(slow)) - (await roundTripMs(url)) };
}
