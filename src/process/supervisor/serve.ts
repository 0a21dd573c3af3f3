import { writeSync } from "node:fs";
import { identify } from "../../base/process.ts";
import { type JobReport, jsonLines, type Reply, type RequestEnvelope } from "./protocol.ts";

function reply(message: Reply): void {
  try {
    writeSync(1, `${JSON.stringify(message)}\n`);
  } catch {
    // Pawl has exited. The next Pawl process reads the spool.
  }
}

/**
 * Serves the requests of the Pawl process that started this one. The supervisor exits when that process has gone and
 * the last request is done, since its event loop is then empty.
 */
export function serve<Request>(perform: (request: Request, supervisor: string) => Promise<JobReport>): void {
  const engine = Number(process.argv[2]);
  const identity = JSON.stringify(identify(process.pid));
  const handle = ({ id, request }: RequestEnvelope<Request>): void => {
    if (process.ppid === engine) perform(request, identity).then((report) => reply({ id, ...report }));
  };
  process.stdin.setEncoding("utf8").on("data", jsonLines(handle));
}
