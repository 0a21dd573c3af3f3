// Runs and events, as the database holds them.
import { crc32 } from "node:zlib";
import { sha256 } from "../../base/json.ts";
import { BlockedError } from "./errors.ts";
import type { RunEvent } from "./events.ts";
import { IN_PARTS } from "./parts.ts";
import type { Run } from "./run.ts";

/** The column of each field of a run. */
export const RUN_COLUMNS: Record<keyof Run, string> = {
  id: "id",
  workflow: "workflow",
  version: "version",
  title: "title",
  parent: "parent",
  scope: "scope",
  labels: "labels",
  queue: "queue",
  priority: "priority",
  status: "status",
  owner: "owner",
  epoch: "epoch",
  revision: "revision",
  seq: "seq",
  dueAt: "due_at",
  deadlineAt: "deadline_at",
  crashes: "crashes",
  outcome: "outcome",
  usage: "usage",
  createdAt: "created_at",
  startedAt: "started_at",
  updatedAt: "updated_at",
  limits: "limits",
};

export const RUN_FIELDS = Object.keys(RUN_COLUMNS) as (keyof Run)[];

export type RunRow = Omit<Run, "labels" | "usage" | "limits"> & {
  labels: string;
  usage: string;
  limits: string | null;
};

/** Lists each field, because SQLite's rows are dictionary-mode objects, and spreading one is slower than reading it. */
export function toRun(row: RunRow): Run {
  return {
    id: row.id,
    workflow: row.workflow,
    version: row.version,
    title: row.title,
    parent: row.parent,
    scope: row.scope,
    labels: parseCell(row.labels),
    queue: row.queue,
    priority: row.priority,
    status: row.status,
    owner: row.owner,
    epoch: row.epoch,
    revision: row.revision,
    seq: row.seq,
    dueAt: row.dueAt,
    deadlineAt: row.deadlineAt,
    crashes: row.crashes,
    outcome: row.outcome,
    usage: parseCell(row.usage),
    createdAt: row.createdAt,
    startedAt: row.startedAt,
    updatedAt: row.updatedAt,
    limits: row.limits === null ? null : parseCell(row.limits),
  };
}

/** A placeholder for a cell that is not valid JSON, so that its run can still be listed and removed. */
const UNREADABLE = Object.freeze({});

export function parseCell<Cell>(text: string): Cell {
  try {
    return JSON.parse(text);
  } catch {
    return UNREADABLE as Cell;
  }
}

/** Returns an error if a cell of the run's row could not be parsed. */
export function damageOf({
  id,
  labels,
  usage,
  limits,
}: Pick<Run, "id" | "usage"> & Partial<Run>): BlockedError | undefined {
  return labels === UNREADABLE || usage === UNREADABLE || limits === UNREADABLE
    ? damaged(id, "its row cannot be read")
    : undefined;
}

export function intact<Read extends Pick<Run, "id" | "usage">>(run: Read): Read {
  const damage = damageOf(run);
  if (damage) throw damage;
  return run;
}

export function cellOf(run: Run, field: keyof Run): string | number | null {
  const value = run[field];
  return typeof value === "object" && value !== null ? JSON.stringify(value) : value;
}

export interface EventRow {
  run: string;
  seq: number;
  at: number;
  type: string;
  name: string | null;
  data: string | null;
  value: string | null;
  /** The hash of a value that is stored in `pawl_blobs`, or `IN_PARTS`. */
  blob: string | null;
  checksum: number;
}

/** The columns of `pawl_events`, in the table's order. */
export const EVENT_COLUMNS = ["run", "seq", "at", "type", "name", "data", "value", "blob", "checksum"] as const;

export interface ChunkRow {
  run: string;
  step: string;
  /** The chunk's offset in its stream, counting from 0. */
  number: number;
  /** This is 1 on the first chunk of an attempt that follows another attempt's chunks, and 0 otherwise. */
  restarts: number;
  value: string;
  checksum: number;
}

/** The columns of `pawl_chunks`, in the table's order. */
export const CHUNK_COLUMNS = ["run", "step", "number", "restarts", "value", "checksum"] as const;

/** A step that waits for a signal. A null `signal` means that the wait has ended. */
export interface WaitRow {
  run: string;
  step: string;
  signal: string | null;
  until: number | null;
}

/** Events carry a checksum because SQLite detects damage to its own structures, but not to the text that they hold. */
export function checksumOf({ seq, type, name, data, value, blob }: Omit<EventRow, "checksum">): number {
  return crc32(`${seq} ${type} ${name} ${data} ${value} ${blob}`);
}

export function damaged(run: string, what: string): BlockedError {
  return new BlockedError(`Run ${run} is damaged in the database: ${what}`, {
    code: "STORE_DAMAGED",
    hint: "Restore the database from a backup, then resume. Without a backup, start a new run.",
  });
}

/** A row as it is read. `body` is the text that `blob` names, if values were asked for. */
export type ReadEventRow = EventRow & { body?: string | null };

/** Returns a blob's text, or throws if it does not match its hash. Damage can also change a cell's type. */
export function checkBlob({ run, seq }: EventRow, hash: string, body: unknown): string {
  if (sha256(String(body)) === hash) return String(body);
  throw damaged(run, `the value of its event ${seq} is missing or changed`);
}

/**
 * Parses and verifies an event. Its number must be `expected`, because a gap in a feed means that a record was lost.
 */
export function toEvent(row: ReadEventRow, expected: number): RunEvent {
  const { run, seq, at, type, name, data, blob, body } = row;
  if (seq !== expected) throw damaged(run, `its event ${expected} is missing`);
  if (row.checksum !== checksumOf(row)) throw damaged(run, `its event ${seq} is not as it was written`);
  if (blob !== null && blob !== IN_PARTS && body !== undefined) checkBlob(row, blob, body);
  const value = body === undefined ? undefined : (body ?? row.value ?? undefined);
  return {
    seq,
    at,
    type,
    name: name ?? undefined,
    data: data === null ? undefined : JSON.parse(data),
    value,
  } as RunEvent;
}
