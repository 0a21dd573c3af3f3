import { writeSync } from "node:fs";
import { setFlagsFromString } from "node:v8";
import { identify } from "../../base/process.ts";
import { runJob } from "./job.ts";
import { jsonLines, type Reply, type Request } from "./protocol.ts";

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

function obey({ id, order }: Request): void {
  if (process.ppid === engine) runJob(order, identity).then((report) => reply({ id, ...report }));
}

process.stdin.setEncoding("utf8").on("data", jsonLines(obey));
// Little of what the keeper allocates lives long, so a young heap that grew would only take memory. On the command line
// this flag would void Node's code cache, and slow the boot by a third.
setFlagsFromString("--semi-space-growth-factor=1");
