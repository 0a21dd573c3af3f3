import type { Readable, Writable } from "node:stream";

/** A stream, or the descriptor of a pipe's read end that does not block. */
export type OutputPipe = Readable | number;

interface Program {
  argv: string[];
  cwd: string;
  env: Record<string, string>;
  stdin?: string;
}

export interface ExitStatus {
  code: number | null;
  signal: string | null;
}

export interface Child {
  pid: number | undefined;
  exit: Promise<ExitStatus>;
  stdin: Writable | null;
  stdout: OutputPipe | null;
  stderr: OutputPipe | null;
}

/** Starts a process in a session of its own. If it cannot, this throws or `exit` rejects, with the system's code. */
export type Spawn = (program: Program) => Child;
