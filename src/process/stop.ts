import { existsSync, readdirSync, realpathSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { isAlive, type ProcessId } from "../base/process.ts";
import { SPOOL_SUFFIX } from "./files.ts";
import { SpoolReader } from "./reader.ts";
import { endTree } from "./tree.ts";

const POLL_MS = 5;
/**
 * How long to wait for a supervisor to record its process after it has claimed the spool. It usually takes far less.
 */
const STARTING_MS = 1000;
const CALL_ENDING_MS = 2000;

/** Reads a spool's first records, and waits for them if its supervisor is just now starting the process. */
export async function readStart(spool: string): Promise<SpoolReader> {
  const reader = new SpoolReader(spool);
  for (;;) {
    reader.advance();
    if (reader.ending || reader.process || reader.isCall || (reader.supervisor && !reader.isHeld())) return reader;
    if (Math.abs(Date.now() - statSync(spool).mtimeMs) > STARTING_MS) return reader;
    await sleep(POLL_MS);
  }
}

/**
 * Marks a start that is about to be ended, so that it gives no result. A process that has already exited keeps its
 * result.
 */
function abandonIfRunning(reader: SpoolReader): boolean {
  const running = !reader.ending && (reader.process ? isAlive(reader.process) : !reader.supervisor || reader.isHeld());
  if (running) reader.abandon();
  return running;
}

function rootsOf(readers: SpoolReader[]): ProcessId[] {
  return readers.flatMap((reader) => reader.process ?? []);
}

/** Waits briefly for a call's supervisor to see that the spool is abandoned, and end the call. */
async function untilCallEnds(reader: SpoolReader): Promise<void> {
  const since = performance.now();
  for (reader.catchUp(); reader.isHeld() && performance.now() - since < CALL_ENDING_MS; reader.catchUp())
    await sleep(POLL_MS);
}

/** Ends one start, unless it has ended by itself. */
export async function stopStart(spool: string): Promise<void> {
  const reader = await readStart(spool);
  if (reader.isCall) {
    abandonIfRunning(reader);
    return untilCallEnds(reader);
  }
  if (!abandonIfRunning(reader)) {
    const held = reader.isHeld();
    reader.catchUp();
    if ((held || reader.ending) && !reader.isAbandoned()) return;
  }
  await endTree(rootsOf([reader]), [spool]);
}

interface EndOptions {
  /** Leaves the background processes of finished units running, so that a cleanup can stop them properly. */
  sparesBackground?: boolean;
}

/**
 * Ends every process of these runs, including those that finished units left in the background, and returns when they
 * are gone. It works even if Pawl and the supervisor are dead. The attempts that it ends count as aborted.
 */
export async function endProcesses(folder: string, runIds: string[], how: EndOptions = {}): Promise<void> {
  const folders = runIds.map((runId) => join(folder, runId)).filter(existsSync);
  await endUnits(
    folders.map((path) => `${realpathSync.native(path)}/`),
    how,
  );
}

/** Does the same as `endProcesses`, for the processes whose spool paths start with one of these prefixes. */
export async function endUnits(prefixes: string[], { sparesBackground }: EndOptions = {}): Promise<void> {
  const folders = [...new Set(prefixes.map((prefix) => prefix.slice(0, prefix.lastIndexOf("/"))))].filter(existsSync);
  const spools = folders
    .flatMap((folder) => readdirSync(folder).map((name) => `${folder}/${name}`))
    .filter((path) => path.endsWith(SPOOL_SUFFIX) && prefixes.some((prefix) => path.startsWith(prefix)));
  const readers = await Promise.all(spools.map(readStart));
  const running = readers.filter(abandonIfRunning);
  await Promise.all([
    endTree(rootsOf(running), sparesBackground ? running.map(({ spool }) => spool) : prefixes),
    ...running.filter(({ isCall }) => isCall).map(untilCallEnds),
  ]);
}
