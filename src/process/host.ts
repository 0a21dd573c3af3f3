import type { Pieces } from "../secrets/pieces.ts";
import type { CallRecord, CallSpec } from "./call.ts";
import type { AttemptKey, RunFolders } from "./files.ts";
import type { EndRecord, Stream } from "./spool.ts";
import type { UnitControl, UnitFailure, UnitRequest } from "./unit.ts";

export interface ProcessSpec {
  argv: string[];
  cwd: string;
  env: Record<string, string>;
  /** Without it, standard input is /dev/null. */
  stdin?: string;
  timeoutMs?: number;
  /** The process is ended when it has printed nothing for this long. */
  idleMs?: number;
  /** When the process exits, all processes that it started are ended. */
  endsDescendants?: true;
  /**
   * Says where streamed text lies in the events on stdout, so that a secret split over several events is still
   * redacted.
   */
  pieces?: Pieces;
}

/** What a supervisor can be asked to do. */
export type Spec = ProcessSpec | CallSpec;

export interface ProcessExit {
  code: number | null;
  signal: string | null;
  timedOut: boolean;
  /** The process was ended because of `idleMs`. */
  wasIdle?: true;
  /** Why the process could not start, as a whole sentence for the user. */
  spawnError?: string;
  /** Empty when it was streamed or is too large. */
  stdout: string;
  stdoutTooLarge: boolean;
  /** The last lines of stderr and of any stdout that was not streamed, in the order they came. */
  tail: string;
  /** Present if this was a model call. */
  call?: CallRecord;
}

export type Environment = { ok: true; value: Record<string, string> } | ({ ok: false } & UnitFailure);

/** Follows an attempt from the first byte of its first start, on adoption too. Its stdout is not kept in the exit. */
export interface Listener {
  /** Receives output in pieces, which need not end at a line break. */
  onOutput(stream: Stream, text: string): void;
  /** Whether this exit ends the attempt. */
  accepts?(exit: ProcessExit): boolean;
  /**
   * Returns what to start next, after a start was lost, aborted or not accepted. `ending` is undefined for a lost one.
   */
  onRestart?(ending: EndRecord | undefined): Spec;
  /** The attempt was aborted, and its last start has been ended. */
  onAbort?(ending: EndRecord | undefined): void;
}

/** What an engine may ask of the machine. */
export interface Host {
  /** Starts the attempt through the supervisor, or adopts it. Aborts as `UnitControl` says. */
  run(key: AttemptKey, spec: Spec, control: UnitControl, listener?: Listener): Promise<ProcessExit>;
  /** The caller's environment, the request's `env`, `PWD` and the `PAWL_*` variables, or why they cannot be passed. */
  environment(request: UnitRequest): Environment;
  /** Redacts a text. Call this before shortening the text, since a partial secret would no longer be recognized. */
  redact(text: string): string;
  /** The environment that Pawl was given, for API keys. */
  env: Record<string, string | undefined>;
  folders: RunFolders;
  /** The path of the bundled client for the Agent Client Protocol. */
  bridge: string;
  /** The path of the bundled launcher of sandboxes. */
  launcher: string;
}
