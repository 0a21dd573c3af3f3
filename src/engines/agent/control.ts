// Finds an agent's process, reads its output and stops it. This works from any Pawl process on the machine.
import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { isObject } from "../../base/json.ts";
import { isAlive, type ProcessId } from "../../base/process.ts";
import { latestSpool, RunFolders } from "../../process/files.ts";
import { readLog } from "../../process/logs.ts";
import { SpoolReader } from "../../process/reader.ts";
import { KILL_SIGNAL } from "../../sandbox/policy.ts";
import { parsed } from "../lenient-json.ts";
import type { Adapter } from "./adapter.ts";
import type { AgentProcess } from "./contact.ts";
import { Transcript } from "./transcript.ts";

const POLL_MS = 50;
const FIRST_ANSWER_MS = 5000;
/** How long an agent has to save its conversation and end, before it is killed. */
const GRACE_MS = 10_000;

/** Returns the agent's process, if it is still alive. */
export function processOf(runsFolder: string, { key }: AgentProcess): ProcessId | undefined {
  return liveProcessOf(latestSpool(new RunFolders(runsFolder).of(key.runId), key));
}

export function liveProcessOf(spool: string): ProcessId | undefined {
  if (!existsSync(spool)) return undefined;
  const reader = new SpoolReader(spool);
  reader.advance();
  return reader.process && isAlive(reader.process) ? reader.process : undefined;
}

/** Signals an agent's process group. A sandbox's launcher is asked to kill the agent, so that it can still import the commits. */
export function signalAgent(target: ProcessId, signal: NodeJS.Signals, isSandboxed: boolean): void {
  try {
    if (isAlive(target)) process.kill(-target.pid, isSandboxed && signal === "SIGKILL" ? KILL_SIGNAL : signal);
  } catch {
    // The process has just ended by itself.
  }
}

/** Asks an agent to end between two calls of its model, and returns when it has. */
export async function interrupt({ isSandboxed }: AgentProcess, adapter: Adapter, target: ProcessId): Promise<void> {
  for (const signal of [adapter.stopSignal ?? "SIGINT", "SIGKILL"] as const) {
    signalAgent(target, signal, isSandboxed);
    for (const until = performance.now() + GRACE_MS; isAlive(target) && performance.now() < until; )
      await sleep(POLL_MS);
  }
}

/** What the attempt's processes have printed so far. */
export function transcriptOf(runsFolder: string, { key }: AgentProcess, adapter: Adapter): Transcript {
  const transcript = new Transcript(adapter.retries);
  const printed = readLog(runsFolder, key).entries.flatMap(({ stream, text }) => (stream === "stdout" ? text : []));
  for (const line of printed.join("").split("\n").map(parsed))
    for (const event of isObject(line) ? adapter.events(line) : []) transcript.add(event);
  return transcript;
}

/** Waits a few seconds for the model's first reply. Before that, the agent may have no conversation to continue. */
export async function waitForFirstReply(
  runsFolder: string,
  agentProcess: AgentProcess,
  adapter: Adapter,
): Promise<void> {
  const until = performance.now() + FIRST_ANSWER_MS;
  while (
    !transcriptOf(runsFolder, agentProcess, adapter).worked &&
    processOf(runsFolder, agentProcess) &&
    performance.now() < until
  )
    await sleep(POLL_MS);
}
