import { randomBytes } from "node:crypto";
import type { JsonObject } from "../../base/json.ts";

export type RunStatus = "pending" | "running" | "waiting" | "blocked" | "completed" | "failed" | "canceled";

/** Amounts that steps report, by name. The kernel only adds them up. */
export type Usage = Record<string, number>;

export interface Run {
  id: string;
  workflow: string;
  parent: string | null;
  /** Groups top-level runs for listing. */
  scope: string | null;
  /** A few small facts about the run, for whoever started it. */
  labels: JsonObject;
  status: RunStatus;
  /** The process that last claimed the run, until it lets go. */
  owner: string | null;
  /** Raised by each claim. */
  epoch: number;
  /** The number of the last event. */
  seq: number;
  /** When the run next needs a process: its start, its earliest timer, or the end of its owner's lease. */
  dueAt: number | null;
  /** The number of the event that stopped the run. */
  outcome: number | null;
  /** Of this run's own steps. */
  usage: Usage;
  createdAt: number;
  updatedAt: number;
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
  /** Whether an owner still lives; undefined when it is on another machine. */
  sees(owner: string): boolean | undefined;
}

/** Random from its first character, so that a short prefix names it. */
export function newRunId(): string {
  return randomBytes(10).toString("hex");
}

/** A stopped run goes on only when it is resumed, and a completed one never does. */
export function isStopped(status: RunStatus): boolean {
  return status !== "pending" && status !== "running" && status !== "waiting";
}

/** On one machine the operating system decides, so a dead owner is seen at once and a sleeping one is left alone. */
export function isHeld(run: Run, { sees }: Claimant, now: number): boolean {
  return run.owner !== null && (sees(run.owner) ?? Number(run.dueAt) > now);
}

export function holds(lease: Lease, run: Pick<Run, "epoch" | "status"> | undefined): boolean {
  return run?.epoch === lease.epoch && run.status === "running";
}

export function addUsage(total: Usage, more: Usage): Usage {
  const sum = { ...total };
  for (const [name, amount] of Object.entries(more)) sum[name] = (sum[name] ?? 0) + amount;
  return sum;
}
