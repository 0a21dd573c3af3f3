import type { Failure, Kernel, Workflow } from "../../src/kernel/index.ts";
import type { Audit } from "./audit.ts";
import type { Database } from "./database.ts";
import type { Process, World } from "./world.ts";

/** The queues that every worker serves. */
export const QUEUES = ["default", "other"];

export interface Stage {
  world: World;
  audit: Audit;
  database: Database;
}

/** A random workflow. It is played twice: undisturbed, and then with faults. */
export interface Workload {
  /** For whoever reads a trace. */
  source: unknown;
  input: unknown;
  blobs?: string[];
  /** Whether no two waits have the same signal, so that one may be sent to all who wait for it. */
  mayBroadcast: boolean;
  /** Whether any part of it needs a worker. */
  isQueued: boolean;
  play(stage: Stage): Play;
}

/** The operator's process. */
export interface User {
  process: Process;
  kernel: Kernel;
  workflow: Workflow<any, any>;
  /** What its kernel was given: a SQLite handle or a pool. */
  database: any;
  /** Gives a command again and again until it is seen to have taken effect. */
  insist(isDone: () => boolean, command: () => Promise<unknown>): Promise<void>;
}

export interface Play {
  workflow(kernel: Kernel): Workflow<any, any>;
  /** The signals that the run with this input may wait for. */
  signalsOf(input: any): string[];
  payloadOf(signal: string): unknown;
  /** The codes with which it is meant to stop on its way. */
  stops: string[];
  /** What the resume after this failure carries. */
  mend?(failure: Failure | undefined): unknown;
  /** What the user does beside tending the root. It begins once the root is stored, and must end. */
  accompany?(user: User): Promise<void>;
  /** Makes its last checks, and gives whatever must be as in the undisturbed run, apart from the output. */
  finish(): unknown;
}
