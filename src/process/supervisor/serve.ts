import { writeSync } from "node:fs";
import { identify } from "../../base/process.ts";
import { jsonLines, type Reply, type Report, type Request } from "./protocol.ts";

function reply(message: Reply): void {
  try {
    writeSync(1, `${JSON.stringify(message)}\n`);
  } catch {
    // The engine has gone. The next one reads the spool.
  }
}

/**
 * Does the orders of the engine that started this process. The process exits when that engine has gone and the last
 * order is done, since nothing is then left in its event loop.
 */
export function serve<Order>(perform: (order: Order, supervisor: string) => Promise<Report>): void {
  const engine = Number(process.argv[2]);
  const identity = JSON.stringify(identify(process.pid));
  const obey = ({ id, order }: Request<Order>): void => {
    if (process.ppid === engine) perform(order, identity).then((report) => reply({ id, ...report }));
  };
  process.stdin.setEncoding("utf8").on("data", jsonLines(obey));
}
