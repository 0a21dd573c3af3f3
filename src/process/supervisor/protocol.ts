import type { ProcessSpec } from "../host.ts";
import type { Lease } from "../lease.ts";
import type { SpoolRecord } from "../spool.ts";

// Pawl writes requests to the supervisor's stdin and reads replies from its stdout, one line of JSON each. Everything
// about a process is in its spool. A reply only says that the supervisor has finished writing it.

/** The secrets to redact from all output. */
export interface Redaction {
  /** Like the rest of a request, these are never written to a file. */
  secrets: string[];
  /** The folder with the fingerprints of other secrets that the run has had, if there are any. */
  historyIn?: string;
}

/** The fields that requests for processes and for model calls share. */
export interface SupervisorRequest extends Redaction {
  spool: string;
  /** A process that prints more than this on stdout is ended. Without it, stdout is only a log, as stderr is. */
  stdoutLimit?: number;
  /** The process is ended before this lease expires. */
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
  /** The records of a short spool, which saves reading the file. */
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
