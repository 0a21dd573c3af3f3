import { statSync } from "node:fs";
import { isObject } from "../../base/json.ts";
import { type AttemptKey, latestSpool } from "../../process/files.ts";
import type { Host, ProcessExit, ProcessSpec } from "../../process/host.ts";
import type { Stream } from "../../process/spool.ts";
import type { Spend, UnitControl } from "../../process/unit.ts";
import { excerpt, parsed } from "../lenient-json.ts";
import { StateFile } from "../state-file.ts";
import type { Adapter, AgentEvent } from "./adapter.ts";
import { liveProcessOf, signalAgent } from "./control.ts";
import type { Meter } from "./meter.ts";
import { describeEvent, Transcript } from "./transcript.ts";

export const ACTIVITY_LENGTH = 120;
/** Usage is polled, because a session log can grow while the agent prints nothing. */
const POLL_MS = 500;
/** How long an agent has to exit once it has answered. */
const GRACE_MS = 5000;
const MAX_COLLISIONS = 5;

export interface MonitorOptions {
  adapter: Adapter;
  key: AttemptKey;
  host: Host;
  control: UnitControl;
  meter: Meter;
  isSandboxed: boolean;
  /** Returns the process to start. On a restart, `last` is what the previous process printed. */
  spec(last?: Transcript): ProcessSpec;
  /** Converts the launcher's exit to the exit that the agent would have had outside the sandbox. */
  review(exit: ProcessExit): ProcessExit;
  accepts(exit: ProcessExit, transcript: Transcript): boolean;
}

/**
 * Runs the agent for one message, restarts it when its process is lost or silent, and reports its activity and usage.
 */
export class AgentMonitor {
  readonly #options: MonitorOptions;
  #transcript: Transcript;
  #partial = { stdout: "", stderr: "" };
  #interrupted = false;
  #collisions = 0;
  #wasIdle = false;
  /** When the agent printed its final answer. */
  #closedAt: number | undefined;
  #reported: Spend = { tokens: 0 };
  #nextPoll: NodeJS.Immediate | undefined;

  constructor(options: MonitorOptions) {
    this.#options = options;
    this.#transcript = new Transcript(options.adapter.retries);
    options.meter.transcripts.push(this.#transcript);
  }

  async run(): Promise<{ exit: ProcessExit; transcript: Transcript; at: number }> {
    const { key, host, control, spec, review, accepts } = this.#options;
    const timer = setInterval(() => this.#poll(), POLL_MS);
    try {
      let exit: ProcessExit | undefined;
      await host.run(key, spec(), control, {
        onOutput: (stream, text) => this.#read(stream, text),
        onRestart: (ending) => {
          this.#transcript.wasEnded = !ending || ending.cause === "abandoned" || ending.cause === "idle";
          this.#wasIdle ||= ending?.cause === "idle";
          return spec(this.#restart());
        },
        accepts: (ended) => {
          this.#read("stdout", "\n");
          exit = this.#withoutLingering(review(ended));
          if (exit.wasIdle && !this.#wasIdle) {
            control.emit({
              type: "notice",
              text: `${this.#options.adapter.title} was silent for too long, and is restarted.`,
            });
            return false;
          }
          const { hasCollided, worked } = this.#transcript;
          if (hasCollided && !worked && ++this.#collisions <= MAX_COLLISIONS) return false;
          // Reporting the usage aborts the attempt if the whole budget is spent. If only its share is, the agent
          // restarts.
          if (this.#transcript.isSpent) {
            this.#reportUsage();
            control.signal.throwIfAborted();
          }
          return accepts(exit, this.#transcript);
        },
      });
      const last = exit as ProcessExit;
      this.#transcript.wasEnded = last.timedOut || last.wasIdle === true;
      return { exit: last, transcript: this.#transcript, at: statSync(this.#spool()).mtimeMs };
    } catch (error) {
      this.#transcript.wasEnded = true;
      this.#reportUsage();
      throw error;
    } finally {
      clearInterval(timer);
      clearImmediate(this.#nextPoll);
    }
  }

  #restart(): Transcript {
    const last = this.#transcript;
    this.#transcript = new Transcript(this.#options.adapter.retries);
    this.#options.meter.transcripts.push(this.#transcript);
    this.#partial = { stdout: "", stderr: "" };
    this.#interrupted = false;
    this.#closedAt = undefined;
    return last;
  }

  #read(stream: Stream, text: string): void {
    const lines = text.split("\n");
    lines[0] = this.#partial[stream] + lines[0];
    this.#partial[stream] = lines.pop() as string;
    for (const event of lines.flatMap((line) => this.#eventsOf(stream, line))) {
      this.#transcript.add(event);
      const said = describeEvent(event);
      if (!said) continue;
      this.#transcript.note(said);
      this.#options.control.emit({ type: "activity", text: excerpt(said, ACTIVITY_LENGTH) });
    }
    // The poll waits until all output is read, because an error in an adopted process's output may be long over.
    this.#nextPoll ??= setImmediate(() => this.#poll());
  }

  #eventsOf(stream: Stream, line: string): AgentEvent[] {
    const { adapter } = this.#options;
    if (stream === "stderr") return adapter.stderr?.(line) ?? [];
    const json = parsed(line);
    if (isObject(json)) return adapter.events(json);
    if (adapter.text) return adapter.text(line);
    this.#transcript.note(line);
    return [];
  }

  /**
   * Usage is not reported once the agent has answered, since a spent budget would then abort work that is already paid
   * for.
   */
  #poll(): void {
    this.#nextPoll = undefined;
    this.#closedAt = this.#transcript.closing?.text ? (this.#closedAt ?? performance.now()) : undefined;
    if (this.#closedAt !== undefined) {
      if (performance.now() - this.#closedAt > GRACE_MS && !this.#interrupted) this.#endLingering();
    }
    if (this.#transcript.closing) return;
    this.#reportUsage();
    if (this.#transcript.stuck && !this.#interrupted) this.#interrupt();
  }

  #reportUsage(): void {
    // The last known cost still counts while the cost of the latest calls is unknown.
    const { tokens = 0, costUsd = this.#reported.costUsd, cutShort } = this.#options.meter.read();
    const isKnown = tokens === this.#reported.tokens && (tokens === 0 || costUsd === this.#reported.costUsd);
    if (isKnown && cutShort === this.#reported.cutShort) return;
    this.#reported = { tokens, costUsd, cutShort };
    this.#options.control.emit({
      type: "usage",
      tokens,
      ...(costUsd !== undefined && { costUsd }),
      ...(cutShort && { cutShort }),
    });
  }

  /** Kills an agent that has answered and not exited. The file tells a later replay that Pawl sent the signal. */
  #endLingering(): void {
    this.#lingeringFile().write(this.#spool(), true);
    this.#interrupt("SIGKILL");
  }

  #lingeringFile(): StateFile<true> {
    const { host, key } = this.#options;
    return new StateFile(host.folders, key.runId, `lingered ${key.name}`);
  }

  /** Treats the exit as a success if the agent had answered before a limit ended it. */
  #withoutLingering(exit: ProcessExit): ProcessExit {
    const wasEnded = exit.timedOut || exit.wasIdle || (exit.signal && this.#lingeringFile().read()[this.#spool()]);
    return this.#transcript.closing && wasEnded
      ? { ...exit, code: 0, signal: null, timedOut: false, wasIdle: undefined }
      : exit;
  }

  /** Signals the agent. This is also how its retries are ended, since few CLIs can turn them off. */
  #interrupt(signal = this.#options.adapter.stopSignal ?? "SIGINT"): void {
    const target = liveProcessOf(this.#spool());
    if (target) signalAgent(target, signal, this.#options.isSandboxed);
    this.#interrupted = true;
  }

  #spool(): string {
    const { host, key } = this.#options;
    return latestSpool(host.folders.of(key.runId), key);
  }
}
