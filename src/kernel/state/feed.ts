import { sha256 } from "../../base/json.ts";
import type { EventBody } from "./events.ts";
import { type Operation, query } from "./operation.ts";

// A longer value would spill from its row in any case. Kept by hash, it is stored once however many events carry it.
const LONGEST_INLINE_VALUE = 768;

/** Stores text under its SHA-256. Writing it again mends a copy that was damaged. */
export function* putBlob(body: string): Operation<string> {
  const hash = sha256(body);
  yield* query(
    `INSERT INTO pawl_blobs (hash, body) VALUES (?1, ?2)
     ON CONFLICT (hash) DO UPDATE SET body = excluded.body WHERE pawl_blobs.body <> excluded.body`,
    hash,
    body,
  );
  return hash;
}

/** The caller has taken the event's number from the run's row, which also locks the feed. */
export function* insertEvent(id: string, seq: number, at: number, event: EventBody): Operation<void> {
  const { type, name = null, data, value = null } = event;
  const blob = value !== null && value.length > LONGEST_INLINE_VALUE ? yield* putBlob(value) : null;
  yield* query(
    "INSERT INTO pawl_events (run, seq, at, type, name, data, value, blob) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)",
    id,
    seq,
    at,
    type,
    name,
    data === undefined ? null : JSON.stringify(data),
    blob === null ? value : null,
    blob,
  );
}

/** Adds an event from outside the run, and makes a parked run due. */
export function* post(id: string, event: EventBody, now: number): Operation<void> {
  const rows = yield* query<{ seq: number }>(
    `UPDATE pawl_runs SET seq = seq + 1, updated_at = ?2, due_at = CASE status WHEN 'waiting' THEN ?2 ELSE due_at END
     WHERE id = ?1 RETURNING seq`,
    id,
    now,
  );
  for (const { seq } of rows) yield* insertEvent(id, seq, now, event);
}
