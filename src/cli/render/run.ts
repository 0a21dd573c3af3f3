import { formatDuration } from "../../base/duration.ts";
import type { RunSummary, RunView, StepView } from "../../runs/index.ts";
import { bold, count, dim, type Line, shellWord, table, toned } from "../text.ts";
import { failureLines } from "./errors.ts";
import { inTone } from "./status.ts";

function tokensText(tokens: number): string {
  if (tokens < 1000) return count(tokens, "token");
  return tokens < 999_950 ? `${(tokens / 1e3).toFixed(1)}k tokens` : `${(tokens / 1e6).toFixed(2)}M tokens`;
}

function costText(costUsd: number | null): string {
  if (costUsd === null) return "cost unknown";
  return costUsd > 0 && costUsd < 0.005 ? "<$0.01" : `$${costUsd.toFixed(2)}`;
}

function usageParts({ units, tokens, costUsd }: RunSummary["usage"]): string[] {
  const isFree = tokens === 0 && costUsd === 0;
  return [count(units, "unit"), ...(tokens ? [tokensText(tokens)] : []), ...(isFree ? [] : [costText(costUsd)])];
}

/** Formats a duration that is still growing. It uses whole seconds, so that it does not flicker. */
export function wholeSeconds(ms: number): string {
  return ms < 1000 ? "0s" : formatDuration(ms - (ms % 1000));
}

export function waitText(
  { signal, until, rateLimit, reason, queue }: NonNullable<StepView["waitingFor"]>,
  now: number,
): string {
  const left = until && formatDuration(Math.max(0, Math.ceil((Date.parse(until) - now) / 1000)) * 1000);
  if (queue !== undefined) return `waiting for a worker: none serves the queue ${queue}`;
  if (rateLimit) return `waiting ${left} for the engine's rate limit to end${reason ? `: ${reason}` : ""}`;
  if (reason) return `waiting ${left} to ask again: ${reason}`;
  if (signal === undefined) return left ? `waiting ${left}` : "waiting";
  return `waiting for signal ${signal}${left ? `, for up to ${left}` : ""}`;
}

export function titleLine({ workflow, id, branch }: RunSummary): Line {
  return [bold(workflow), dim(` · ${id}${branch === undefined ? "" : ` · on ${branch}`}`)];
}

function toleratedText(tolerated: number | undefined): Line {
  return tolerated ? [toned("red", ` (${tolerated} failed)`)] : [];
}

export function summaryLine({ status, usage, tolerated, mocked }: RunSummary, elapsedMs?: number): Line {
  const format = ["pending", "running", "waiting"].includes(status) ? wholeSeconds : formatDuration;
  const parts = [
    ...(elapsedMs === undefined ? [] : [format(elapsedMs)]),
    ...usageParts(usage),
    ...(mocked ? ["mocked"] : []),
  ];
  return [inTone(status, status), ...toleratedText(tolerated), dim(` · ${parts.join(" · ")}`)];
}

export function nextLines({ next, unserved, supersededBy, status, branch }: RunView): Line[] {
  if (supersededBy !== undefined) return [["Its rerun has taken its place: ", bold(`pawl status ${supersededBy}`)]];
  if (status === "completed" && branch !== undefined) return [["Its work is on the branch ", bold(branch), "."]];
  if (next?.startsWith("pawl worker ")) return unservedLines(unserved);
  if (next?.startsWith("pawl approve ")) return [["Once a person agrees, continue with: ", bold(next)]];
  return next === null ? [] : [["Continue with: ", bold(next)]];
}

export function unservedLines(queue: string | undefined): Line[] {
  if (queue === undefined) return [];
  const command = bold(`pawl worker --queue ${shellWord(queue)}`);
  return [[toned("yellow", `No worker serves the queue ${queue}`), ", so nothing runs until one does: ", command]];
}

/** Formats a run's status, its error if it has one, and the command that continues it. */
export function statusLines(run: RunView, elapsedMs?: number): Line[] {
  const why = run.error ? failureLines(run.error) : [];
  // `resume` follows the frozen plan, which would surprise someone who has just fixed the file.
  const resumes = run.status === "failed" && run.folder && run.next && !run.next.startsWith("pawl rerun ");
  const edited = resumes ? [[dim(`If you edit the workflow: pawl rerun ${run.id}`)]] : [];
  return [summaryLine(run, elapsedMs), ...why, ...edited, ...nextLines(run)];
}

export function listLines(runs: RunSummary[], { now, folders }: { now: number; folders: boolean }): Line[] {
  const rows = runs.map(({ id, status, createdAt, usage, workflow, folder, error, tolerated, mocked }) => [
    id,
    inTone(status, tolerated ? `${status} (${tolerated} failed)` : status),
    `${wholeSeconds(now - Date.parse(createdAt))} ago`,
    error?.code === "STORE_DAMAGED" ? toned("red", error.code) : usageParts(usage).join(", "),
    (folders && folder ? `${workflow} in ${folder}` : workflow) + (mocked ? " (mocked)" : ""),
  ]);
  return table([["RUN", "STATUS", "STARTED", "USED", "WORKFLOW"].map(dim), ...rows]);
}
