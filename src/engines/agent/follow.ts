import { existsSync, statSync } from "node:fs";
import { isObject } from "../../base/json.ts";
import { isAlive } from "../../base/process.ts";
import { type AttemptKey, spoolsOf } from "../../process/files.ts";
import type { Host, ProcessExit, ProcessSpec } from "../../process/host.ts";
import { SpoolReader } from "../../process/reader.ts";
import type { Stream } from "../../process/spool.ts";
import type { Spend, UnitControl } from "../../process/unit.ts";
import { KILL_SIGNAL } from "../../sandbox/policy.ts";
import { excerpt, parsed } from "../loose.ts";
import type { Adapter, AgentEvent } from "./adapter.ts";
import type { Meter } from "./meter.ts";
import { Notes } from "./notes.ts";
import { describeEvent, Transcript } from "./transcript.ts";

export const ACTIVITY_LENGTH = 120;
/** A journal grows with nothing printed. */
const LOOK_MS = 500;
/** How long an agent has to exit once it has answered. */
const GRACE_MS = 5000;
const MOST_COLLISIONS = 5;

export interface Watch {
  adapter: Adapter;
  key: AttemptKey;
  host: Host;
  control: UnitControl;
  meter: Meter;
  isSandboxed: boolean;
  /** The process to start, after what the last one did. */
  spec(last?: Transcript): ProcessSpec;
  /** An exit as it would have been outside the sandbox. */
  review(exit: ProcessExit): ProcessExit;
  accepts(exit: ProcessExit, transcript: Transcript): boolean;
}

/** Takes one message to an agent's exit, through as many processes as are lost on the way. */
export class Follower {
  readonly #watch: Watch;
  #transcript: Transcript;
  #partial = { stdout: "", stderr: "" };
  #interrupted = false;
  #collisions = 0;
  #wasIdle = false;
  /** When it last said something after which it has no more to do. */
  #closedAt: number | undefined;
  #told: Spend = { tokens: 0 };
  #nextLook: NodeJS.Immediate | undefined;

  constructor(watch: Watch) {
    this.#watch = watch;
    this.#transcript = new Transcript(watch.adapter.retries);
    watch.meter.transcripts.push(this.#transcript);
  }

  async run(): Promise<{ exit: ProcessExit; transcript: Transcript; at: number }> {
    const { key, host, control, spec, review, accepts } = this.#watch;
    const timer = setInterval(() => this.#look(), LOOK_MS);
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
              text: `${this.#watch.adapter.title} was silent for too long, and is restarted.`,
            });
            return false;
          }
          const { collided, worked } = this.#transcript;
          if (collided && !worked && ++this.#collisions <= MOST_COLLISIONS) return false;
          // If that was the end of the budget, and not only of its share, this aborts the attempt.
          if (this.#transcript.isSpent) {
            this.#tellUsage();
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
      this.#tellUsage();
      throw error;
    } finally {
      clearInterval(timer);
      clearImmediate(this.#nextLook);
    }
  }

  #restart(): Transcript {
    const last = this.#transcript;
    this.#transcript = new Transcript(this.#watch.adapter.retries);
    this.#watch.meter.transcripts.push(this.#transcript);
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
      this.#watch.control.emit({ type: "activity", text: excerpt(said, ACTIVITY_LENGTH) });
    }
    // Only when all is read: the trouble in an adopted process's output may be long past.
    this.#nextLook ??= setImmediate(() => this.#look());
  }

  #eventsOf(stream: Stream, line: string): AgentEvent[] {
    const { adapter } = this.#watch;
    if (stream === "stderr") return adapter.complaints?.(line) ?? [];
    const json = parsed(line);
    if (isObject(json)) return adapter.events(json);
    if (adapter.text) return adapter.text(line);
    this.#transcript.note(line);
    return [];
  }

  /** An agent that has its answer is left alone, or a spent budget would abort work that is paid for. */
  #look(): void {
    this.#nextLook = undefined;
    this.#closedAt = this.#transcript.closing?.text ? (this.#closedAt ?? performance.now()) : undefined;
    if (this.#closedAt !== undefined) {
      if (performance.now() - this.#closedAt > GRACE_MS && !this.#interrupted) this.#endLingering();
    }
    if (this.#transcript.closing) return;
    this.#tellUsage();
    if (this.#transcript.stuck && !this.#interrupted) this.#interrupt();
  }

  #tellUsage(): void {
    // While the cost of its latest calls is unknown, what it is known to have spent still counts.
    const { tokens = 0, costUsd = this.#told.costUsd, cutShort } = this.#watch.meter.read();
    const isKnown = tokens === this.#told.tokens && (tokens === 0 || costUsd === this.#told.costUsd);
    if (isKnown && cutShort === this.#told.cutShort) return;
    this.#told = { tokens, costUsd, cutShort };
    this.#watch.control.emit({
      type: "usage",
      tokens,
      ...(costUsd !== undefined && { costUsd }),
      ...(cutShort && { cutShort }),
    });
  }

  /** The note tells a later replay that it was Pawl that ended the process. */
  #endLingering(): void {
    this.#lingerers().write(this.#spool(), true);
    this.#interrupt("SIGKILL");
  }

  #lingerers(): Notes<true> {
    const { host, key } = this.#watch;
    return new Notes(host.folders, key.runId, `lingered ${key.name}`);
  }

  /** The answer of an agent that only failed to exit stands, whichever limit ended it. */
  #withoutLingering(exit: ProcessExit): ProcessExit {
    const wasEnded = exit.timedOut || exit.wasIdle || (exit.signal && this.#lingerers().read()[this.#spool()]);
    return this.#transcript.closing && wasEnded
      ? { ...exit, code: 0, signal: null, timedOut: false, wasIdle: undefined }
      : exit;
  }

  /** Few CLIs let their retries be turned off. */
  #interrupt(signal = this.#watch.adapter.stopSignal ?? "SIGINT"): void {
    try {
      const reader = new SpoolReader(this.#spool());
      reader.advance();
      if (reader.process && isAlive(reader.process))
        process.kill(-reader.process.pid, this.#watch.isSandboxed && signal === "SIGKILL" ? KILL_SIGNAL : signal);
      this.#interrupted = true;
    } catch {
      // It has just ended by itself.
    }
  }

  #spool(): string {
    const { host, key } = this.#watch;
    const spools = spoolsOf(host.folders.of(key.runId), key);
    let start = 0;
    while (existsSync(spools(start + 1))) start++;
    return spools(start);
  }
}
