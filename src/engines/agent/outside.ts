// Looks at an agent's process and stops it, from another process than the engine's.
import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { isObject } from "../../base/json.ts";
import { isAlive, type ProcessId } from "../../base/process.ts";
import { RunFolders, spoolsOf } from "../../process/files.ts";
import { readLog } from "../../process/logs.ts";
import { SpoolReader } from "../../process/reader.ts";
import { KILL_SIGNAL } from "../../sandbox/policy.ts";
import { parsed } from "../loose.ts";
import type { Adapter } from "./adapter.ts";
import type { Presence } from "./contact.ts";
import { Transcript } from "./transcript.ts";

const POLL_MS = 50;
const FIRST_ANSWER_MS = 5000;
/** How long an agent has to save its conversation and end, before it is killed. */
const GRACE_MS = 10_000;

/** The process that the presence tells of, while it lives. */
export function processOf(runsFolder: string, { key }: Presence): ProcessId | undefined {
  const spools = spoolsOf(new RunFolders(runsFolder).of(key.runId), key);
  let start = 0;
  while (existsSync(spools(start + 1))) start++;
  if (!existsSync(spools(start))) return undefined;
  const reader = new SpoolReader(spools(start));
  reader.advance();
  return reader.process && isAlive(reader.process) ? reader.process : undefined;
}

/** Asks an agent to end between two calls of its model, and returns when it has. */
export async function interrupt({ isSandboxed }: Presence, adapter: Adapter, target: ProcessId): Promise<void> {
  for (const signal of [adapter.stopSignal ?? "SIGINT", "SIGKILL"] as const) {
    try {
      if (isAlive(target)) process.kill(-target.pid, isSandboxed && signal === "SIGKILL" ? KILL_SIGNAL : signal);
    } catch {
      // It has just ended by itself.
    }
    for (const until = performance.now() + GRACE_MS; isAlive(target) && performance.now() < until; )
      await sleep(POLL_MS);
  }
}

/** What the attempt's processes have printed so far. */
export function transcriptOf(runsFolder: string, { key }: Presence, adapter: Adapter): Transcript {
  const transcript = new Transcript(adapter.retries);
  const printed = readLog(runsFolder, key).entries.flatMap(({ stream, text }) => (stream === "stdout" ? text : []));
  for (const line of printed.join("").split("\n").map(parsed))
    for (const event of isObject(line) ? adapter.events(line) : []) transcript.add(event);
  return transcript;
}

/** Until its model has answered once, an agent may have no conversation to go on in. One that is slow is not waited for. */
export async function untilAnswered(runsFolder: string, presence: Presence, adapter: Adapter): Promise<void> {
  const until = performance.now() + FIRST_ANSWER_MS;
  while (
    !transcriptOf(runsFolder, presence, adapter).worked &&
    processOf(runsFolder, presence) &&
    performance.now() < until
  )
    await sleep(POLL_MS);
}
