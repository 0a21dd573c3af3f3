import { createInterface } from "node:readline";
import type { Readable, Writable } from "node:stream";
import { JSONRPCClient, JSONRPCServer, JSONRPCServerAndClient } from "json-rpc-2.0";
import { isObject } from "../../base/json.ts";
import { parsed } from "../lenient-json.ts";

/** JSON-RPC, one message to a line. Any other line is passed over. */
export function connect(input: Readable, output: Writable): JSONRPCServerAndClient {
  const send = (message: unknown): void => void output.write(`${JSON.stringify(message)}\n`);
  const rpc = new JSONRPCServerAndClient(new JSONRPCServer(), new JSONRPCClient(send));
  output.on("error", () => {});
  createInterface({ input })
    .on("line", (line) => {
      const message = parsed(line);
      if (isObject(message)) rpc.receiveAndSend(message).catch(() => {});
    })
    .on("close", () => setImmediate(() => rpc.rejectAllPendingRequests("It exited before it had answered.")));
  return rpc;
}
