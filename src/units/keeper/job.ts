import { closeSync, openSync } from "node:fs";
import { messageOf } from "../../base/errors.ts";
import { chooseSpawn, type Source } from "../../base/platform/spawn.ts";
import { identify, isAlive, type ProcessId } from "../../base/process.ts";
import { isEnding, whenEnding } from "../lease.ts";
import { abandon, appendRecord, type Ending, isAbandoned, type SpoolRecord, type Stream } from "../spool.ts";
import { endTree } from "../tree.ts";
import { Capture } from "./capture.ts";
import { Pipe } from "./pipes.ts";
import type { Order, Report } from "./protocol.ts";
import { afterWakingTime } from "./timeout.ts";

/** A process that ends sooner is looked at only once, at its exit, which is far cheaper. */
const QUICK_MS = 5;
/** How long output may follow the exit, as it does from `> >(tee log)`. */
const LINGER_MS = 1000;
/** A spool with no more text than this goes with the reply too, which spares the engine reading it. */
const REPORTED_CHARACTERS = 8192;

const spawn = chooseSpawn();

/** One process, from the claim on its spool to the record of its end. */
class Job {
  readonly #order: Order;
  readonly #fd: number;
  readonly #captures: Capture[] = [];
  readonly #pipes: Pipe[] = [];
  readonly #records: SpoolRecord[] = [];
  #characters = 0;
  #pid: number | undefined;
  #exited = false;
  #root: ProcessId | undefined;
  #cause: Ending["cause"];
  #fault: string | undefined;
  #stopping: Promise<void> | undefined;
  #onPipeClosed: (() => void) | undefined;

  constructor(order: Order, fd: number) {
    this.#order = order;
    this.#fd = fd;
  }

  async run(keeper: string): Promise<Report> {
    this.#append("keeper", keeper);
    if (this.#fault === undefined) await this.#supervise();
    closeSync(this.#fd);
    if (this.#fault !== undefined) return { fault: this.#fault };
    return this.#characters > REPORTED_CHARACTERS ? {} : { records: this.#records };
  }

  async #supervise(): Promise<void> {
    if (this.#order.lease && isEnding(this.#order.lease)) abandon(this.#fd);
    const ending = isAbandoned(this.#fd) ? { code: null, signal: null } : await this.#runProcess();
    if (isAbandoned(this.#fd)) this.#cause = "abandoned";
    this.#readPipes();
    if (!this.#pipesClosed()) await this.#linger();
    await this.#stopping;
    const background = !this.#pipesClosed() || undefined;
    for (const pipe of this.#pipes) pipe.release();
    for (const capture of this.#captures) capture.end();
    // What was held back as the possible start of a secret may be what passes the limit.
    if (this.#order.stdoutLimit !== undefined && this.#captures[0]?.overflowed) this.#cause ??= "overflow";
    this.#append("end", JSON.stringify({ ...ending, cause: this.#cause, background }));
  }

  async #runProcess(): Promise<Ending> {
    const { timeoutMs, stdin, stdoutLimit, lease } = this.#order;
    let quick: NodeJS.Timeout | undefined;
    let callOff: (() => void) | undefined;
    const unwatch = lease && whenEnding(lease, () => this.#giveUp(lease.graceMs));
    try {
      const child = spawn(this.#order);
      this.#pid = child.pid;
      if (child.stdout) this.#openPipe(child.stdout, "stdout", stdoutLimit);
      if (child.stderr) this.#openPipe(child.stderr, "stderr");
      // A process need not read its input.
      child.stdin?.on("error", () => {}).end(stdin ?? "");
      const watch = (): void => {
        if (this.#exited) return;
        this.#recordProcess();
        this.#readPipes();
        if (timeoutMs !== undefined)
          callOff = afterWakingTime(Math.max(0, timeoutMs - QUICK_MS), () => this.#timeOut());
      };
      // A busy keeper hears of exits only after its timers.
      quick = setTimeout(() => setImmediate(watch), QUICK_MS);
      return await child.exit;
    } catch (error) {
      return { code: null, signal: null, spawnError: (error as NodeJS.ErrnoException).code ?? messageOf(error) };
    } finally {
      this.#exited = true;
      clearTimeout(quick);
      callOff?.();
      unwatch?.();
    }
  }

  /** Lets others find the process, or see that it has exited. Until now its environment was enough to find it by. */
  #recordProcess(): ProcessId[] {
    if (!this.#root && this.#pid !== undefined) {
      this.#root = (this.#exited ? undefined : identify(this.#pid)) ?? { pid: this.#pid, started: "and ended" };
      this.#append("process", JSON.stringify(this.#root));
    }
    return this.#root ? [this.#root] : [];
  }

  #openPipe(source: Source, stream: Stream, limit?: number): void {
    const pieces = stream === "stdout" ? this.#order.pieces : undefined;
    const capture = new Capture((text) => this.#append(stream, text), this.#order.secrets, limit, pieces);
    const onData = (bytes: Buffer): void => {
      capture.add(bytes);
      if (limit !== undefined && capture.overflowed) this.#stop("overflow");
    };
    this.#captures.push(capture);
    this.#pipes.push(new Pipe(source, onData, () => this.#onPipeClosed?.()));
  }

  #readPipes(): void {
    for (const pipe of this.#pipes) pipe.read();
  }

  #pipesClosed(): boolean {
    return this.#pipes.every((pipe) => pipe.closed);
  }

  #linger(): Promise<void> {
    this.#recordProcess();
    return new Promise((resolve) => {
      const callOff = afterWakingTime(LINGER_MS, resolve);
      this.#onPipeClosed = () => {
        if (!this.#pipesClosed()) return;
        callOff();
        resolve();
      };
    });
  }

  /** A process that has exited is in time, even if the news is still on its way. */
  #timeOut(): void {
    if (this.#recordProcess().some(isAlive)) this.#stop("timeout");
  }

  /** Another machine may soon do the same work, so this process goes, and gives no result. */
  #giveUp(graceMs: number): void {
    if (!this.#recordProcess().some(isAlive)) return;
    abandon(this.#fd);
    this.#stop("abandoned", graceMs);
  }

  #stop(cause: Ending["cause"], graceMs?: number): void {
    this.#cause ??= cause;
    this.#stopping ??= endTree(this.#recordProcess(), [this.#order.spool], graceMs);
  }

  /** After one failed write there are no more, so a spool with a gap never gets an end. */
  #append(kind: SpoolRecord["kind"], text: string): void {
    if (this.#fault !== undefined) return;
    try {
      appendRecord(this.#fd, kind, text);
      this.#characters += text.length;
      if (this.#characters <= REPORTED_CHARACTERS) this.#records.push({ kind, text });
    } catch (error) {
      this.#fault = messageOf(error);
      abandon(this.#fd);
      this.#stop("abandoned");
    }
  }
}

/** Claims the order's spool and runs its process, unless another keeper got there first. */
export async function runJob(order: Order, keeper: string): Promise<Report> {
  let fd: number;
  try {
    fd = openSync(order.spool, "wx", 0o600);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "EEXIST" ? {} : { fault: messageOf(error) };
  }
  return new Job(order, fd).run(keeper);
}
