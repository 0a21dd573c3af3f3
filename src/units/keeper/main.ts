import { writeSync } from "node:fs";
import { identify } from "../../base/process.ts";
import { runJob } from "./job.ts";
import { stockPipes } from "./pipes.ts";
import { jsonLines, type Order, type Reply } from "./protocol.ts";

// The keeper starts processes for one engine and records what they do. It exits when that engine has gone and the
// last of them has ended, since nothing is then left in its event loop.

const engine = Number(process.argv[2]);
const identity = JSON.stringify(identify(process.pid));

function reply(message: Reply): void {
  try {
    writeSync(1, `${JSON.stringify(message)}\n`);
  } catch {
    // The engine has gone. The next one reads the spool.
  }
}

function obey(order: Order): void {
  if (process.ppid === engine) runJob(order, identity).then(reply);
}

stockPipes();
process.stdin.setEncoding("utf8").on("data", jsonLines(obey));
