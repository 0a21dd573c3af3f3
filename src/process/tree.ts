import { setTimeout as sleep } from "node:timers/promises";
import { platform } from "../base/platform/index.ts";
import type { ListedProcess } from "../base/platform/types.ts";
import { identify, isAlive, type ProcessId } from "../base/process.ts";
import { SPOOL_VARIABLE } from "./spool.ts";

const GRACE_MS = 2000;
/** A process that outlasts SIGKILL this long is stuck in the kernel, and will run none of its own code again. */
const KILL_WAIT_MS = 10_000;
const SCAN_PAUSE_MS = 10;

let nextScan: Promise<ListedProcess[]> | undefined;

/** Lists processes. Callers at the same moment share one scan, as the items of a wide map do on Ctrl-C. */
function scan(): Promise<ListedProcess[]> {
  nextScan ??= sleep(SCAN_PAUSE_MS).then(() => {
    nextScan = undefined;
    try {
      return platform.list(SPOOL_VARIABLE).filter(({ pid }) => pid !== process.pid);
    } catch {
      // The scan fails when descriptors or processes run out. Ending the processes that are already known frees some.
      return [];
    }
  });
  return nextScan;
}

/** The processes that descend from some starts, including those that were detached from their parents. */
class Tree {
  #members: ProcessId[];
  /** The sessions that a member leads or once led. The system does not reuse a pid while it is a session's id. */
  #sessions: number[];
  readonly #prefixes: string[];

  constructor(roots: ProcessId[], prefixes: string[]) {
    this.#members = roots.filter(isAlive);
    this.#sessions = this.#members.map(({ pid }) => pid);
    this.#prefixes = prefixes;
  }

  /** The live members, roots first, so that a shell does not go on to its next command when its child is ended. */
  async find(): Promise<number[]> {
    const entries = await scan();
    const pids = new Set(this.#members.filter(isAlive).map(({ pid }) => pid));
    const sessions = new Set(this.#sessions);
    const belongs = ({ parent, session, mark }: ListedProcess): boolean =>
      pids.has(parent) || pids.has(session) || sessions.has(session) || this.#prefixes.some((p) => mark?.startsWith(p));
    for (let size = -1; size !== pids.size; ) {
      size = pids.size;
      for (const entry of entries) if (belongs(entry)) pids.add(entry.pid);
    }
    this.#sessions = entries.map(({ session }) => session).filter((id) => sessions.has(id) || pids.has(id));
    this.#members = [...pids].flatMap((pid) => identify(pid) ?? []);
    return this.#members.map(({ pid }) => pid);
  }
}

/** False when the process has just ended, or is another user's. */
function send(pid: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(pid, signal);
  } catch {
    return false;
  }
}

/**
 * Ends the roots, every process whose spool path begins with one of the prefixes, and all that descend from these or
 * share their sessions. Returns when they are gone.
 */
export async function endTree(roots: ProcessId[], prefixes: string[], graceMs = GRACE_MS): Promise<void> {
  const tree = new Tree(roots, prefixes);
  const first = await tree.find();
  for (const pid of first) send(pid, "SIGTERM");
  for (const pid of first) send(pid, "SIGCONT");
  const since = performance.now();
  // A scan misses a child whose parent forks it and ends meanwhile, so only two empty ones in a row count.
  for (let empty = first.length === 0 ? 1 : 0; empty < 2; ) {
    const waited = performance.now() - since;
    const left = (await tree.find()).filter((pid) => send(pid, waited < graceMs ? 0 : "SIGKILL"));
    if (waited > KILL_WAIT_MS) return;
    empty = left.length === 0 ? empty + 1 : 0;
  }
}
