import { messageOf } from "../../base/errors.ts";
import type { OutputPipe } from "../../base/platform/child.ts";
import { chooseSpawn } from "../../base/platform/spawn.ts";
import { identify, isAlive, type ProcessId } from "../../base/process.ts";
import { isExpiring, onExpiring } from "../lease.ts";
import type { EndRecord, Stream } from "../spool.ts";
import { endTree } from "../tree.ts";
import { Capture } from "./capture.ts";
import { Pipe } from "./pipes.ts";
import type { JobReport, SpawnRequest } from "./protocol.ts";
import { setAwakeTimeout } from "./timeout.ts";
import { SpoolWriter } from "./writer.ts";

/** A process that ends within this time has its output read only once, at its exit, which is far cheaper. */
const QUICK_MS = 5;
/** How long output may follow the exit, as it does from `> >(tee log)`. */
const LINGER_MS = 1000;

const spawn = chooseSpawn();

/** One process, from the claim on its spool to the record of its end. */
class Job {
  readonly #request: SpawnRequest;
  readonly #writer: SpoolWriter;
  readonly #captures: Capture[] = [];
  readonly #pipes: Pipe[] = [];
  #pid: number | undefined;
  #exited = false;
  #root: ProcessId | undefined;
  #cause: EndRecord["cause"];
  #stopping: Promise<void> | undefined;
  #cancelIdleTimer: (() => void) | undefined;
  #onPipeClosed: (() => void) | undefined;

  constructor(request: SpawnRequest, writer: SpoolWriter) {
    this.#request = request;
    this.#writer = writer;
    writer.onFault = () => this.#stop("abandoned");
  }

  async run(): Promise<void> {
    if (this.#request.lease && isExpiring(this.#request.lease)) this.#writer.abandon();
    const ending = this.#writer.isAbandoned ? { code: null, signal: null } : await this.#runProcess();
    if (this.#writer.isAbandoned) this.#cause = "abandoned";
    this.#readPipes();
    if (this.#request.endsDescendants) await this.#stop(undefined);
    if (!this.#pipesClosed()) await this.#linger();
    await this.#stopping;
    const background = !this.#pipesClosed() || undefined;
    for (const pipe of this.#pipes) pipe.release();
    for (const capture of this.#captures) capture.end();
    // The text that was held back as a possible start of a secret may push the output over the limit.
    if (this.#request.stdoutLimit !== undefined && this.#captures[0]?.overflowed) this.#cause ??= "overflow";
    const redacted = this.#captures[0]?.hasRedacted;
    this.#writer.append("end", JSON.stringify({ ...ending, cause: this.#cause, background, redacted }));
  }

  async #runProcess(): Promise<EndRecord> {
    const { timeoutMs, stdin, stdoutLimit, lease } = this.#request;
    let quick: NodeJS.Timeout | undefined;
    let cancelTimer: (() => void) | undefined;
    const unwatch = lease && onExpiring(lease, () => this.#giveUp(lease.graceMs));
    try {
      const child = spawn(this.#request);
      this.#pid = child.pid;
      if (child.stdout) this.#openPipe(child.stdout, "stdout", stdoutLimit);
      if (child.stderr) this.#openPipe(child.stderr, "stderr");
      // A process need not read its input.
      child.stdin?.on("error", () => {}).end(stdin ?? "");
      const watch = (): void => {
        if (this.#exited) return;
        this.#recordProcess();
        this.#readPipes();
        this.#resetIdleTimer();
        if (timeoutMs !== undefined)
          cancelTimer = setAwakeTimeout(Math.max(0, timeoutMs - QUICK_MS), () => this.#timeOut("timeout"));
      };
      // A busy supervisor runs timers before it handles exits, so `setImmediate` lets a pending exit come first.
      quick = setTimeout(() => setImmediate(watch), QUICK_MS);
      return await child.exit;
    } catch (error) {
      return { code: null, signal: null, spawnError: (error as NodeJS.ErrnoException).code ?? messageOf(error) };
    } finally {
      this.#exited = true;
      clearTimeout(quick);
      cancelTimer?.();
      this.#cancelIdleTimer?.();
      unwatch?.();
    }
  }

  /** Records the process's id in the spool. Until then, others can find the process only by its environment. */
  #recordProcess(): ProcessId[] {
    if (!this.#root && this.#pid !== undefined) {
      this.#root = (this.#exited ? undefined : identify(this.#pid)) ?? { pid: this.#pid, started: "and ended" };
      this.#writer.append("process", JSON.stringify(this.#root));
    }
    return this.#root ? [this.#root] : [];
  }

  #openPipe(source: OutputPipe, stream: Stream, limit?: number): void {
    const pieces = stream === "stdout" ? this.#request.pieces : undefined;
    const capture = new Capture((text) => this.#writer.append(stream, text), this.#request, limit, pieces);
    const onData = (bytes: Buffer): void => {
      capture.add(bytes);
      this.#resetIdleTimer();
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
      const cancelTimer = setAwakeTimeout(LINGER_MS, resolve);
      this.#onPipeClosed = () => {
        if (!this.#pipesClosed()) return;
        cancelTimer();
        resolve();
      };
    });
  }

  #resetIdleTimer(): void {
    const { idleMs } = this.#request;
    if (idleMs === undefined || this.#exited) return;
    this.#cancelIdleTimer?.();
    this.#cancelIdleTimer = setAwakeTimeout(idleMs, () => this.#timeOut("idle"));
  }

  /** A process that has already exited does not time out, even if its exit has not been handled yet. */
  #timeOut(cause: "timeout" | "idle"): void {
    if (this.#recordProcess().some(isAlive)) this.#stop(cause);
  }

  /** Ends the process without a result, because the lease is expiring and another machine may soon do the same work. */
  #giveUp(graceMs: number): void {
    if (!this.#recordProcess().some(isAlive)) return;
    this.#writer.abandon();
    this.#stop("abandoned", graceMs);
  }

  #stop(cause: EndRecord["cause"], graceMs?: number): Promise<void> {
    this.#cause ??= cause;
    this.#stopping ??= endTree(this.#recordProcess(), [this.#request.spool], graceMs);
    return this.#stopping;
  }
}

export function runJob(request: SpawnRequest, supervisor: string): Promise<JobReport> {
  return SpoolWriter.claim(request.spool, supervisor, (writer) => new Job(request, writer).run());
}
