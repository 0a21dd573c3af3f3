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
  /** The name under which the run is listed: its label `name`, or else its workflow's name. */
  title: string;
  parent: string | null;
  /** Groups top-level runs for listing. */
  scope: string | null;
  /** A few small facts about the run, for the use of whoever started it. */
  labels: JsonObject;
  /** The queue on which workers find the run. Without one it executes only on request, or in its parent's group. */
  queue: string | null;
  priority: number;
  status: RunStatus;
  /** The process that last claimed the run, until that process releases it. */
  owner: string | null;
  /** A fencing token, which each claim increments. */
  epoch: number;
  /** A counter that each write increments. */
  revision: number;
  /** The number of the last event. */
  seq: number;
  /** When the run next needs a process: its start, its earliest timer, or the end of its owner's lease. */
  dueAt: number | null;
  deadlineAt: number | null;
  /** How many owners have died since the run last made progress. */
  crashes: number;
  /** The number of the event that stopped the run. */
  outcome: number | null;
  /** The usage of this run's own steps, without its descendants. */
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
  /** Whether the run's owner is still working on it. Undefined means unknown, and then the lease decides. */
  isOwnerAlive(run: Pick<Run, "id" | "queue"> & { owner: string }): boolean | undefined;
}

/** Makes an id that is random from its first character, so that a short prefix identifies the run. */
export function newRunId(): string {
  const uuid = randomUUID();
  return uuid.slice(0, 8) + uuid.slice(-12);
}

/**
 * Derives an id from an idempotency key. Two starts with one key then get the same primary key, and so make one run.
 */
export function runIdFor(workflow: string, idempotencyKey: string): string {
  return sha256(JSON.stringify([workflow, idempotencyKey])).slice(0, 20);
}

/** Identifies a workflow's name and version. A worker claims a run only if it knows the workflow with this key. */
export function workflowKey({ name, version }: { name: string; version?: string | null }): string {
  return `${name}\n${version ?? ""}`;
}

/** The SQL expression for `workflowKey`. */
export const WORKFLOW_KEY = "workflow || '\n' || coalesce(version, '')";

/** Whether a run has stopped. It then continues only if it is resumed, and a completed run never does. */
export function isStopped(status: RunStatus): boolean {
  return status !== "pending" && status !== "running" && status !== "waiting";
}

/** Whether a run is expected to continue. That includes a blocked run, which only waits for a person. */
export function isOpen({ status }: Run): boolean {
  return !isStopped(status) || status === "blocked";
}

export function isHeld({ id, queue, owner, dueAt }: Run, { isOwnerAlive }: Claimant, now: number): boolean {
  return owner !== null && (isOwnerAlive({ id, queue, owner }) ?? Number(dueAt) > now);
}

export function holds(lease: Lease, run: Run): boolean {
  return run.epoch === lease.epoch && run.status === "running" && run.owner !== null;
}

export function addUsage(total: Usage, more: Usage): Usage {
  const sum = { ...total };
  for (const [name, amount] of Object.entries(more)) sum[name] = (sum[name] ?? 0) + amount;
  return sum;
}
