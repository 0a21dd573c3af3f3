// What Pawl asks the supervisor of model calls to do, and what that supervisor records.
import type { ModelEngine } from "../plan/plan.ts";
import type { Usage } from "./unit.ts";

/** Why the model stopped. `other` is the server's own word for a reason that is none of the rest. */
export type Stop = "done" | "max_tokens" | "context_full" | "refused" | { other: string };

export interface CallSpec {
  call: { provider: ModelEngine["provider"]; url: string; headers: Record<string, string>; body: string };
  timeoutMs?: number;
}

/** What is known about a model call that has ended. All of its texts are redacted. */
export interface CallRecord {
  /** Absent when no response came. */
  status?: number;
  /** The response headers that say whether, when and where to try again. */
  headers?: Record<string, string>;
  stop?: Stop;
  /** The body of an error, which a stream may send after a status of 200. */
  error?: string;
  /** The body, if it is not a model's reply at all. */
  foreign?: string;
  /** Why the connection failed. */
  broken?: { code: string; message: string };
  /** The usage that the server reported. */
  usage?: Usage;
  /** The server got the request and did not finish its answer, so it may charge for more than `usage`. */
  isCutShort?: true;
  /** The server closed its stream without saying why the model stopped, so the text may be only a part. */
  lacksStop?: true;
  /** The size of the request, and of the model's text and reasoning. */
  bytes?: { sent: number; received: number };
}
