import type { Json } from "../base/json.ts";
import type { Failure, Usage } from "../kernel/index.ts";
import type { Schema } from "../plan/plan.ts";
import type { Comparison } from "../workspace/types.ts";

/** The code of an attempt that has paused for a person's answer. */
export const NEEDS_PERSON = "NEEDS_PERSON";

/** The payload of the signal that a question about a result names. */
export interface Answer {
  approved: boolean;
  /** Why not, for the next try. With an approval, a remark for the next step. */
  reason?: string;
  /** For a question about refusals: the commands that the agent may now run. */
  allow?: string[];
}

/** The payload of the signal that a question with `reply` names. */
export interface Reply {
  value: Json;
}

/** The name of the note that says that a gate rejected this try, at this look at it. */
export function rejectionNote(lane: string, attempt: number, pass: number): string {
  return `rejected ${lane} ${attempt} ${pass}`;
}

/** What a rerun did with a step. */
export type ReuseNote = { action: "reuse" | "partly" | "run"; why: string };

/** It is open until the kernel step `wait` has a result, and is answered by sending `signal`. */
type Asking = { wait: string; signal: string; unit: string; item?: string } & (
  | {
      /** To a person. The event's value is the result, and the diff is that from `base` to `shown`. */
      type: "question";
      question?: string;
      folder: string;
      base: string | null;
      shown: string | null;
      /** For a gate over a map's worktrees, in place of those two. */
      items?: Comparison[];
      /** It takes a `Reply`, and no approval. Without a schema, that is text. */
      reply?: { schema?: Schema };
      /** It is about these tools, which an agent with no gate was refused. */
      denied?: string[];
    }
  /** To the agent that drives Pawl. The event's value is a `Brief`. */
  | { type: "brief"; turn: number }
);

/** What the interpreter tells those who watch, and a later rerun. The kernel's own events tell the rest. */
export type Note = { step: string } /** `gated` says that a gate checks each of the items. */ & (
  | { type: "started"; items?: number; gated?: true }
  /** In a rerun: a child run has taken or done work of the generation that the note's name gives. */
  | { type: "reached" }
  /** Of the first `if` step of a run that has a failure to stop on. */
  | { type: "handling" }
  /** Its name says what the interpreter must know in a replay. It tells nothing to those who watch. */
  | { type: "mark" }
  | { type: "round"; round: number }
  /** The event's value is the step's output. `pending` is a wait that was given up because the run was stopping. */
  | {
      type: "ended";
      status: "completed" | "skipped" | "failed" | "blocked" | "pending";
      error?: Failure;
      /** The run went past it, so a resume will not open it again. */
      final: boolean;
      /** It is final, and nothing in it failed. */
      sound: boolean;
      reuse?: ReuseNote;
    }
  | { type: "item-failed"; index: number; item: string; error: Failure }
  /** `lane` is the name of the first try. The value of `accepted` is the result. */
  | { type: "accepted"; lane: string; hash?: string }
  | { type: "rejected"; lane: string; index?: number; item?: string; try: number; feedback: string; again: boolean }
  | Asking
  /** By an attempt so far. It stands until the attempt ends, so one that was cut short is still counted. */
  | { type: "spent"; unit: string; usage: Usage }
  /** The engine that did a unit, where it could have been another. */
  | { type: "engine"; unit: string; engine: string }
  /** What one attempt was refused: tools by its agent, and hosts by the sandbox. */
  | { type: "denied"; unit: string; tools?: string[]; hosts?: string[] }
  /** An attempt has taken the result of the process that its interrupted execution had started. */
  | { type: "adopted"; unit: string; exitedAt: number }
  /** What was sent to an engine: the `shared-prompt` with the digest `shared`, and then the event's value. */
  | { type: "prompt"; unit: string; shared?: string }
  /** The event's value is a text that several prompts start with. */
  | { type: "shared-prompt"; digest: string }
  | { type: "activity"; unit: string; text: string }
  /** The event's value is a piece of what a unit printed, for those who cannot read this machine's files. */
  | { type: "output"; unit: string; attempt: number; stream: "stdout" | "stderr" }
  /** `voids` names the wait whose approval no longer counts. */
  | { type: "notice"; item?: string; text: string; voids?: string }
);
