// What an engine asks the supervisor of model calls to do, and what that supervisor records of it.
import type { ModelEngine } from "../plan/plan.ts";
import type { Usage } from "./unit.ts";

/** Why the model stopped. `other` is the server's own word for a reason that is none of the rest. */
export type Stop = "done" | "max_tokens" | "context_full" | "refused" | { other: string };

export interface CallSpec {
  call: { provider: ModelEngine["provider"]; url: string; headers: Record<string, string>; body: string };
  timeoutMs?: number;
}

/** Its texts are redacted. */
export interface CallRecord {
  /** Absent when no response came. */
  status?: number;
  /** Those that say whether, when and where to try again. */
  headers?: Record<string, string>;
  stop?: Stop;
  /** The body of an error, which a stream may send after a status of 200. */
  error?: string;
  /** A body that is no model's reply. */
  foreign?: string;
  /** Why the connection failed. */
  broken?: { code: string; message: string };
  /** As far as the server has told it. */
  usage?: Usage;
  /** The server got the request and did not finish its answer, so it may charge for more than `usage`. */
  isCutShort?: true;
  /** The server closed its stream without saying why the model stopped, so the text may be only a part. */
  lacksStop?: true;
  /** Of the request, and of the model's text and reasoning. */
  bytes?: { sent: number; received: number };
}
