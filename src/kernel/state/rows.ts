// Runs and events, as the database holds them.
import { PawlError } from "../../base/errors.ts";
import type { RunEvent } from "./events.ts";
import type { Run } from "./run.ts";

/** The column of each field of a run. */
export const RUN_COLUMNS: Record<keyof Run, string> = {
  id: "id",
  workflow: "workflow",
  version: "version",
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
};

export const RUN_FIELDS = Object.keys(RUN_COLUMNS) as (keyof Run)[];

export type RunRow = Omit<Run, "labels" | "usage"> & { labels: string; usage: string };

/** Spelt out, because SQLite's rows are dictionaries, and spreading one takes longer than reading it did. */
export function toRun(row: RunRow): Run {
  return {
    id: row.id,
    workflow: row.workflow,
    version: row.version,
    parent: row.parent,
    scope: row.scope,
    labels: JSON.parse(row.labels),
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
    usage: JSON.parse(row.usage),
    createdAt: row.createdAt,
    startedAt: row.startedAt,
    updatedAt: row.updatedAt,
  };
}

export function cellOf(run: Run, field: keyof Run): string | number | null {
  return field === "labels" || field === "usage" ? JSON.stringify(run[field]) : run[field];
}

export interface EventRow {
  run: string;
  seq: number;
  at: number;
  type: string;
  name: string | null;
  data: string | null;
  value?: string | null;
  /** The hash of a value that is kept apart. */
  blob?: string | null;
}

export function toEvent({ seq, at, type, name, data, value, blob }: EventRow): RunEvent {
  if (blob && value === null)
    throw new PawlError("STORE_DAMAGED", `A stored value is missing from the database (${blob})`);
  const parsed = data === null ? undefined : JSON.parse(data);
  return { seq, at, type, name: name ?? undefined, data: parsed, value: value ?? undefined } as RunEvent;
}
