import type { ProcessSpec } from "../host.ts";
import type { Lease } from "../lease.ts";
import type { SpoolRecord } from "../spool.ts";

// The engine writes requests to the supervisor's stdin and reads replies from its stdout, one line of JSON each.
// All that is known about a process is in its spool: a reply says that this supervisor has no more to add.

/** What is to be replaced in all that is printed. */
export interface Redaction {
  /** Like the rest of an request, they are never written to a file. */
  secrets: string[];
  /** The folder with the fingerprints of other secrets that the run has had, if there are any. */
  historyIn?: string;
}

/** What every request has, be it for a process or for a model call. */
export interface SupervisorRequest extends Redaction {
  spool: string;
  /** A process that prints more than this on stdout is ended. Without it, stdout is only a log, as stderr is. */
  stdoutLimit?: number;
  /** The process is ended before this is. */
  lease?: Lease;
}

export type SpawnRequest = ProcessSpec & SupervisorRequest;

export interface RequestEnvelope<Sent = SupervisorRequest> {
  id: number;
  request: Sent;
}

export interface JobReport {
  /** Why the spool could not be written. */
  fault?: string;
  /** All that a short spool holds. */
  records?: SpoolRecord[];
}

export interface Reply extends JobReport {
  id: number;
}

/** Makes a function that takes text in any pieces, and calls back with the value on each whole line. */
export function jsonLines<T>(onValue: (value: T) => void): (text: string) => void {
  let partial = "";
  return (text) => {
    const lines = text.split("\n");
    lines[0] = partial + lines[0];
    partial = lines.pop() as string;
    for (const line of lines) onValue(JSON.parse(line));
  };
}
