import type { JsonObject } from "../base/json.ts";
import type { FailureReason, Schema } from "../plan/plan.ts";
import type { Outcome, UnitFailure } from "../process/unit.ts";

/** One text in two parts. The items of a map have `shared` in common, so a server can cache it. */
export interface Message {
  shared: string;
  own: string;
  /** A shorter text that replaces both parts when the agent continues an existing conversation. */
  followUp?: string;
}

/** Says whether a prompt is a unit's work or a judge's, and what its agent may do. */
export type Role =
  | { kind: "unit"; schema: Schema | undefined; allow: string[]; readonly?: true }
  /** A judge may read, and never write. */
  | { kind: "judge"; schema: JsonObject };

export function onlyReads(role: Role): role is Role & ({ kind: "judge" } | { readonly: true }) {
  return role.kind === "judge" || role.readonly === true;
}

/** Sends the next message of one conversation and gives the reply. The spend is that of all exchanges so far. */
export type Conversation = (message: Message) => Promise<Outcome<string>>;

/** The result of an attempt that failed. */
export type Failed = { ok: false } & UnitFailure;

export function fail(reason: FailureReason, message: string): Failed {
  return { ok: false, reason, message };
}

/** Appends advice to a failure. The message may end in a server's text that has no full stop. */
export function withAdvice(failed: Failed, advice: string): Failed {
  return { ...failed, message: `${failed.message}${/[.!?]$/.test(failed.message) ? "" : "."} ${advice}` };
}

/** Returns a function that gives the time left. One timeout covers all exchanges of a conversation. */
export function countdown(timeoutMs: number | undefined): () => number | undefined {
  const start = performance.now();
  return () => (timeoutMs === undefined ? undefined : Math.max(1, Math.ceil(timeoutMs - (performance.now() - start))));
}

export function unusableSetting(engine: string, setting: string): { type: "notice"; text: string } {
  return { type: "notice", text: `The engine "${engine}" cannot use the setting llm.${setting}, so it has no effect.` };
}
