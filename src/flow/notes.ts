import type { Json } from "../base/json.ts";
import type { Failure, Usage } from "../kernel/index.ts";
import type { Schema } from "../plan/plan.ts";
import type { Comparison } from "../workspace/types.ts";

/** The code of an attempt that has paused for a person's answer. */
export const NEEDS_PERSON = "NEEDS_PERSON";

/** The payload of the signal that approves or rejects a result. */
export interface Answer {
  approved: boolean;
  /** For a rejection, feedback for the next try. For an approval, a remark for the next step. */
  reason?: string;
  /** For a question about denied tools, the commands that the agent may now run. */
  allow?: string[];
}

/** The payload of the signal that answers a question with `reply`. */
export interface Reply {
  value: Json;
}

/** The name of the note which records that a gate rejected this try, on this pass of its checks. */
export function rejectionNote(lane: string, attempt: number, pass: number): string {
  return `rejected ${lane} ${attempt} ${pass}`;
}

/** What a rerun did with a step. */
export type ReuseNote = { action: "reuse" | "partly" | "run"; why: string };

/** A request that is open until the kernel step `wait` has a result. Sending `signal` answers it. */
type OpenRequest = { wait: string; signal: string; unit: string; item?: string } & (
  | {
      /**
       * A question for a person. The event's value is the result to review, and the diff goes from `base` to `shown`.
       */
      type: "question";
      question?: string;
      folder: string;
      base: string | null;
      shown: string | null;
      /** For a gate over a map's worktrees, these diffs replace `base` and `shown`. */
      items?: Comparison[];
      /** The question takes a `Reply` instead of an approval. Without a schema, the reply is text. */
      reply?: { schema?: Schema };
      /** The tools that an agent without a gate was denied. */
      denied?: string[];
    }
  /** A task for the agent that drives Pawl. The event's value is a `Brief`. */
  | { type: "brief"; turn: number }
);

/**
 * An event that the interpreter adds to the kernel's own, for views and later reruns. In `started`, `gated` means that
 * a gate checks each item.
 */
export type Note = { step: string } & (
  | { type: "started"; items?: number; gated?: true }
  /** In a rerun, a child run has reused or done work of the generation given in the note's name. */
  | { type: "reached" }
  /** The `if` steps have started to handle a failure. */
  | { type: "handling" }
  /** The note's name records a fact that a replay needs. Views ignore it. */
  | { type: "mark" }
  | { type: "round"; round: number }
  /** The event's value is the step's output. `pending` means that a wait was abandoned because the run was stopping. */
  | {
      type: "ended";
      status: "completed" | "skipped" | "failed" | "blocked" | "pending";
      error?: Failure;
      /** The run has moved past the step, so a resume will not reopen it. */
      final: boolean;
      /** The step is final, and nothing in it failed. */
      sound: boolean;
      reuse?: ReuseNote;
    }
  | { type: "item-failed"; index: number; item: string; error: Failure }
  /** `lane` is the name of the first try. The value of `accepted` is the result. */
  | { type: "accepted"; lane: string; hash?: string }
  | { type: "rejected"; lane: string; index?: number; item?: string; try: number; feedback: string; again: boolean }
  | OpenRequest
  /** An attempt's usage so far. It holds until the attempt ends, so an interrupted attempt is still counted. */
  | { type: "spent"; unit: string; usage: Usage }
  /** The engine that ran a unit, when there was more than one candidate. */
  | { type: "engine"; unit: string; engine: string }
  /** What one attempt was denied: tools by its agent, and hosts by the sandbox. */
  | { type: "denied"; unit: string; tools?: string[]; hosts?: string[] }
  /** An attempt adopted the process that an interrupted execution had started. */
  | { type: "adopted"; unit: string; exitedAt: number }
  /** What was sent to an engine: the `shared-prompt` with the digest `shared`, and then the event's value. */
  | { type: "prompt"; unit: string; shared?: string }
  /** The event's value is a text that several prompts start with. */
  | { type: "shared-prompt"; digest: string }
  | { type: "activity"; unit: string; text: string }
  /** The event's value is a chunk of a unit's output, for readers that cannot see this machine's files. */
  | { type: "output"; unit: string; attempt: number; stream: "stdout" | "stderr" }
  /** `voids` names the wait whose approval no longer counts. */
  | { type: "notice"; item?: string; text: string; voids?: string }
);
