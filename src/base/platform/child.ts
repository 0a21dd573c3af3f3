import type { Readable, Writable } from "node:stream";

/** A process's output: a stream, or the descriptor of a pipe's non-blocking read end. */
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

/** Starts a process in a new session. On failure it throws, or `exit` rejects, with the system's error code. */
export type Spawn = (program: Program) => Child;
