import { writeSync } from "node:fs";
import { identify } from "../../base/process.ts";
import { type JobReport, jsonLines, type Reply, type RequestEnvelope } from "./protocol.ts";

function reply(message: Reply): void {
  try {
    writeSync(1, `${JSON.stringify(message)}\n`);
  } catch {
    // The engine has gone. The next one reads the spool.
  }
}

/**
 * Does the requests of the engine that started this process. The process exits when that engine has gone and the last
 * request is done, since nothing is then left in its event loop.
 */
export function serve<SpawnRequest>(perform: (request: SpawnRequest, supervisor: string) => Promise<JobReport>): void {
  const engine = Number(process.argv[2]);
  const identity = JSON.stringify(identify(process.pid));
  const handle = ({ id, request }: RequestEnvelope<SpawnRequest>): void => {
    if (process.ppid === engine) perform(request, identity).then((report) => reply({ id, ...report }));
  };
  process.stdin.setEncoding("utf8").on("data", jsonLines(handle));
}
