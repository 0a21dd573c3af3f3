import { randomUUID } from "node:crypto";
import { type JsonObject, sha256 } from "../../base/json.ts";
import type { Limits } from "./limits.ts";

export type RunStatus = "pending" | "running" | "waiting" | "blocked" | "completed" | "failed" | "canceled";

/** Amounts that steps report, by name. The kernel only adds them up. */
export type Usage = Record<string, number>;

export interface Run {
  id: string;
  workflow: string;
  version: string | null;
  /** What it is listed as: its label `name`, or else its workflow's. */
  title: string;
  parent: string | null;
  /** Groups top-level runs for listing. */
  scope: string | null;
  /** A few small facts about the run, for whoever started it. */
  labels: JsonObject;
  /** Where workers find it. Without one it runs only when asked to, or beside its parent. */
  queue: string | null;
  priority: number;
  status: RunStatus;
  /** The process that last claimed the run, until it lets go. */
  owner: string | null;
  /** Raised by each claim. */
  epoch: number;
  /** Raised by each write. */
  revision: number;
  /** The number of the last event. */
  seq: number;
  /** When the run next needs a process: its start, its earliest timer, or the end of its owner's lease. */
  dueAt: number | null;
  deadlineAt: number | null;
  /** How many owners have vanished since it last got anywhere. */
  crashes: number;
  /** The number of the event that stopped the run. */
  outcome: number | null;
  /** Of this run's own steps. */
  usage: Usage;
  createdAt: number;
  startedAt: number | null;
  updatedAt: number;
  /** The keyed limits that it was started under. */
  limits: Limits | null;
}

/** The right to write to a run. It ends with the next claim, or when the run stops. */
export interface Lease {
  id: string;
  epoch: number;
}

/** A process that claims runs. */
export interface Claimant {
  owner: string;
  leaseMs: number;
  /** Whether the run's owner is still at it. Undefined leaves that to the lease. */
  sees(run: Pick<Run, "id" | "queue"> & { owner: string }): boolean | undefined;
}

/** Random from its first character, so that a short prefix names it. */
export function newRunId(): string {
  const uuid = randomUUID();
  return uuid.slice(0, 8) + uuid.slice(-12);
}

/** Two starts with one key name the same row, so the primary key is all that keeps them from making two runs. */
export function runIdFor(workflow: string, idempotencyKey: string): string {
  return sha256(JSON.stringify([workflow, idempotencyKey])).slice(0, 20);
}

/** What a worker must know in order to claim a run. */
export function kindOf({ name, version }: { name: string; version?: string | null }): string {
  return `${name}\n${version ?? ""}`;
}

/** `kindOf`, in SQL. */
export const KIND = "workflow || '\n' || coalesce(version, '')";

/** A stopped run goes on only when it is resumed, and a completed one never does. */
export function isStopped(status: RunStatus): boolean {
  return status !== "pending" && status !== "running" && status !== "waiting";
}

/** Whether more is expected of it. A blocked run only waits for a person. */
export function isOpen({ status }: Run): boolean {
  return !isStopped(status) || status === "blocked";
}

export function isHeld({ id, queue, owner, dueAt }: Run, { sees }: Claimant, now: number): boolean {
  return owner !== null && (sees({ id, queue, owner }) ?? Number(dueAt) > now);
}

export function holds(lease: Lease, run: Run): boolean {
  return run.epoch === lease.epoch && run.status === "running" && run.owner !== null;
}

export function addUsage(total: Usage, more: Usage): Usage {
  const sum = { ...total };
  for (const [name, amount] of Object.entries(more)) sum[name] = (sum[name] ?? 0) + amount;
  return sum;
}
