import { existsSync, statSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { PawlError } from "../base/errors.ts";
import { MAX_RESULT_BYTES } from "../plan/limits.ts";
import type { Listener, Spec } from "./host.ts";
import { type Lease, publishLease } from "./lease.ts";
import { type Exit, Output } from "./output.ts";
import { SpoolReader } from "./reader.ts";
import { type EndRecord, SPOOL_VARIABLE } from "./spool.ts";
import { readStart, stopStart } from "./stop.ts";
import type { Supervisor, SupervisorReply } from "./supervisor/client.ts";
import type { Redaction } from "./supervisor/protocol.ts";
import type { UnitControl } from "./unit.ts";

const POLL_MS = 25;
/**
 * If another process abandons a start, it is canceling the run. This is how long to wait for the abort to arrive here.
 */
const ABORT_WAIT_MS = 5000;
const MAX_SUPERVISOR_DEATHS = 3;
const STDOUT_LIMITS = { result: MAX_RESULT_BYTES, stream: 16 * MAX_RESULT_BYTES, log: undefined };

export interface AttemptOptions extends Redaction {
  supervisor: Supervisor;
  spools: (start: number) => string;
  spec: Spec;
  control: UnitControl;
  /** What stdout is for. A `stream` goes to `listener`. */
  stdout: keyof typeof STDOUT_LIMITS;
  listener?: Listener;
  /** Called when a secret was replaced in stdout. */
  onRedacted?(): void;
}

/** Runs one attempt to its exit. It adopts an existing start, and starts again whenever a start gives no result. */
class Attempt {
  readonly #options: AttemptOptions;
  readonly #lease: Lease | undefined;
  #supervisorDeaths = 0;
  /** The end record of the start that was read last. */
  #ending: EndRecord | undefined;

  constructor(options: AttemptOptions, lease: Lease | undefined) {
    this.#options = options;
    this.#lease = lease;
  }

  async run(): Promise<Exit> {
    const { spools, control, listener } = this.#options;
    control.signal.throwIfAborted();
    let start = 0;
    while (existsSync(spools(start))) start++;
    for (let earlier = 0; earlier < start - 1; earlier++) {
      this.#replay(spools(earlier));
      this.#restart();
    }
    let exit = start > 0 ? await this.#adopt(spools(start - 1)) : undefined;
    while (!exit || listener?.accepts?.(exit) === false) {
      control.signal.throwIfAborted();
      if (start > 0) this.#restart();
      exit = await this.#start(spools(start));
      if (exit || existsSync(spools(start))) start++;
    }
    return exit;
  }

  #replay(spool: string): undefined {
    const { listener } = this.#options;
    if (!listener) return;
    const reader = new SpoolReader(spool, listener.onOutput);
    reader.catchUp();
    this.#ending = reader.ending;
  }

  #restart(): void {
    this.#options.spec = this.#options.listener?.onRestart?.(this.#ending) ?? this.#options.spec;
  }

  async #adopt(spool: string): Promise<Exit | undefined> {
    const first = await readStart(spool);
    if (first.isAbandoned()) {
      await stopStart(spool);
      first.catchUp();
      if (!first.ending || first.isAbandoned()) return this.#replay(spool);
    }
    if (first.isHeld()) this.#notice(`Adopted its ${first.isCall ? "call" : "process"}, which was still running.`);
    const exit = await this.#follow(spool);
    // A process's exit is the last thing that is written to its spool.
    if (exit) this.#options.control.emit({ type: "adopted", exitedAt: Math.round(statSync(spool).mtimeMs) });
    return exit;
  }

  async #start(spool: string): Promise<Exit | undefined> {
    const { supervisor, spec, secrets, historyIn, stdout } = this.#options;
    const env = "env" in spec ? { ...spec.env, [SPOOL_VARIABLE]: spool } : undefined;
    const request = { ...spec, env, spool, secrets, historyIn, stdoutLimit: STDOUT_LIMITS[stdout], lease: this.#lease };
    return this.#follow(spool, supervisor.send(request));
  }

  /** Follows one start to its end. If it has no result, this ends its remaining processes and returns undefined. */
  async #follow(spool: string, answer?: Promise<SupervisorReply>): Promise<Exit | undefined> {
    const { spec, stdout, listener, control } = this.#options;
    const output = new Output(stdout === "result", listener?.onOutput);
    const reader = new SpoolReader(spool, (stream, text) => output.add(stream, text));
    try {
      if (answer && !(await this.#awaitOwnSupervisor(reader, answer))) return undefined;
      await this.#awaitEnd(reader);
    } catch (error) {
      // A request that has been sent cannot be recalled, so wait until the supervisor has acted on it.
      while (answer && !existsSync(spool) && !(await Promise.race([answer, sleep(POLL_MS)])));
      // A database outage must not stop the work. The process is left running, to be adopted as after a crash.
      if (existsSync(spool) && control.signal.reason?.code !== "STORE_FAILED") await this.#stop(reader);
      throw control.signal.aborted ? control.signal.reason : error;
    }
    this.#ending = reader.ending;
    if (reader.ending?.redacted) this.#options.onRedacted?.();
    if (reader.ending && !reader.isAbandoned()) {
      if (reader.ending.background) this.#notice("It left a process running, whose further output is not kept.");
      return output.exit(reader.ending, spec);
    }
    await this.#cleanUpLostStart(reader);
    return undefined;
  }

  async #stop(reader: SpoolReader): Promise<void> {
    const { listener } = this.#options;
    await stopStart(reader.spool);
    if (!listener?.onAbort) return;
    reader.catchUp();
    listener.onAbort(reader.ending);
  }

  /** Waits for the supervisor's reply, and returns whether the spool was claimed. */
  async #awaitOwnSupervisor(reader: SpoolReader, pending: Promise<SupervisorReply>): Promise<boolean> {
    const { control, listener } = this.#options;
    const { fault, died, records } = await whileWaiting(
      pending,
      control.signal,
      listener && (() => catchUpIfThere(reader)),
    );
    if (fault !== undefined) {
      throw new PawlError("SPOOL_FAILED", `Cannot record a process's output in ${reader.spool}: ${fault}`, {
        hint: "Make room on that disk and see that the folder is writable, then resume the run. The unit will start afresh.",
      });
    }
    if (records && reader.offset === 0) reader.take(records);
    if (died === undefined) return true;
    if (++this.#supervisorDeaths < MAX_SUPERVISOR_DEATHS) return existsSync(reader.spool);
    throw new PawlError(
      "KEEPER_FAILED",
      `The supervisor, which starts Pawl's processes and calls, keeps dying (${died}).`,
      {
        hint: "See that the machine has memory to spare and that the unit does not kill its parent, then resume the run.",
      },
    );
  }

  /** Reads until the end is recorded, or never will be. */
  async #awaitEnd(reader: SpoolReader): Promise<void> {
    const { signal } = this.#options.control;
    reader.catchUp();
    while (!reader.ending) {
      const held = reader.isHeld() && !reader.isAbandoned();
      if (held) await sleep(POLL_MS, undefined, { signal });
      reader.catchUp();
      if (!held) return;
    }
  }

  async #cleanUpLostStart(reader: SpoolReader): Promise<void> {
    const { signal } = this.#options.control;
    const aborted = reader.isAbandoned();
    if (!aborted)
      this.#notice(
        `Its ${reader.isCall ? "call" : "process"} was lost with no record of its end. It was possibly done, and starts afresh.`,
      );
    await stopStart(reader.spool);
    if (aborted) await sleep(ABORT_WAIT_MS, undefined, { signal }).catch(() => {});
  }

  #notice(text: string): void {
    this.#options.control.emit({ type: "notice", text });
  }
}

function catchUpIfThere(reader: SpoolReader): void {
  if (existsSync(reader.spool)) reader.catchUp();
}

/** Waits for a promise or an abort, and polls meanwhile. */
function whileWaiting<T>(promise: Promise<T>, signal: AbortSignal, poll?: () => void): Promise<T> {
  let timer: NodeJS.Timeout | undefined;
  let onAbort: () => void;
  return new Promise<T>((resolve, reject) => {
    onAbort = () => reject(signal.reason);
    signal.addEventListener("abort", onAbort);
    if (poll) timer = setInterval(() => Promise.resolve().then(poll).catch(reject), POLL_MS);
    promise.then(resolve);
  }).finally(() => {
    clearInterval(timer);
    signal.removeEventListener("abort", onAbort);
  });
}

export async function runAttempt(options: AttemptOptions): Promise<Exit> {
  const { leaseLeft } = options.control;
  const held = leaseLeft && publishLease(options.spools(0), leaseLeft);
  try {
    return await new Attempt(options, held?.lease).run();
  } finally {
    held?.stop();
  }
}
