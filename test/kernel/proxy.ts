import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { onTestFinished } from "vitest";

/** What becomes of a commit: the server gets it and its answer is lost, it is lost itself, or it is held up on its way. */
export type Loss = "answer" | "request" | "delay";

/** The server's "ready for a query", with no transaction open. */
const IDLE = Buffer.from("Z\0\0\0\x05I");

/** Stands on loopback between Pawl and the test's cluster, and breaks the connection over one commit. */
export async function lossyProxy(url: string) {
  const target = new URL(url);
  const sockets = new Set<Socket>();
  let plan: { marker: string; loss: Loss } | undefined;
  const proxy = {
    url: "",
    cuts: 0,
    /** Breaks the next commit that carries this text. */
    cut(marker: string, loss: Loss) {
      plan = { marker, loss };
    },
    /** Lets a commit that was held up arrive, and waits until the server has dealt with it. */
    deliver: async () => {},
  };

  function relay(client: Socket) {
    const server = connect(Number(target.port), target.hostname).setNoDelay();
    let [inTransaction, isCut] = [false, false];
    let doomed: Loss | undefined;
    for (const socket of [client, server]) sockets.add(socket.on("error", () => {}));
    client.on("close", () => isCut || server.destroy());
    const closed = new Promise<void>((done) => server.on("close", () => done(void client.destroy())));
    server.on("data", (data) => (isCut ? data.includes(IDLE) && server.destroy() : client.write(data)));
    client.on("data", (data) => {
      if (data.includes("BEGIN")) inTransaction = true;
      if (data.includes("COMMIT\0") || data.includes("ROLLBACK\0")) inTransaction = false;
      if (plan && data.includes(plan.marker)) [doomed, plan] = [plan.loss, undefined];
      if (!doomed || inTransaction) return void server.write(data);
      isCut = true;
      proxy.cuts++;
      if (doomed === "answer") return void server.write(data);
      client.destroy();
      if (doomed === "request") server.destroy();
      proxy.deliver = () => {
        server.write(data);
        return closed;
      };
    });
  }

  const listener = createServer({ noDelay: true }, relay).listen(0, "127.0.0.1");
  await once(listener, "listening");
  proxy.url = url.replace(target.port, String((listener.address() as AddressInfo).port));
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy();
    listener.close();
  });
  return proxy;
}
