import { existsSync, statSync } from "node:fs";
import type { ProcessExit, ProcessSpec, Spec } from "./host.ts";
import type { OutputListener } from "./reader.ts";
import type { EndRecord, Stream } from "./spool.ts";

const RECENT_CHARACTERS = 32_768;
const TAIL_CHARACTERS = 4000;
const TAIL_LINES = 20;

export interface Exit extends ProcessExit {
  /** The end of the output, longer than `tail`. */
  recent: string;
}

export function explainSpawnError(code: string, { argv: [program], cwd }: ProcessSpec): string {
  if (!existsSync(cwd) || !statSync(cwd).isDirectory()) return `The working folder ${cwd} does not exist.`;
  if (code === "ENOENT") return `Cannot start ${program}: it, or the interpreter on its first line, was not found.`;
  if (code === "EACCES") return `Cannot start ${program}: permission denied. Is it executable?`;
  if (code === "E2BIG") {
    return `Cannot start ${program}: its arguments and environment are too large. Read large values from the file named by PAWL_CONTEXT.`;
  }
  return `Cannot start ${program}: ${code}.`;
}

/** The end of a text, without half a character at its start. */
function lastOf(text: string, length: number): string {
  return text.slice(-length).replace(/^[\udc00-\udfff]/, "");
}

/** Collects one start's output. It keeps only the most recent part, except of a stdout that is the unit's result. */
export class Output {
  readonly #keepStdout: boolean;
  readonly #onOutput: OutputListener | undefined;
  readonly #stdout: string[] = [];
  #recent = "";
  #clipped = false;

  constructor(keepStdout: boolean, onOutput?: OutputListener) {
    this.#keepStdout = keepStdout;
    this.#onOutput = onOutput;
  }

  add(stream: Stream, text: string): void {
    this.#onOutput?.(stream, text);
    if (stream === "stdout" && this.#onOutput) return;
    if (stream === "stdout" && this.#keepStdout) this.#stdout.push(text);
    this.#clipped ||= this.#recent.length + text.length > RECENT_CHARACTERS;
    this.#recent = lastOf(this.#recent + text, RECENT_CHARACTERS);
  }

  exit({ code, signal, cause, spawnError, call }: EndRecord, spec: Spec): Exit {
    const recent = this.#recent.trimEnd();
    return {
      code,
      signal,
      timedOut: cause === "timeout",
      ...(cause === "idle" && { wasIdle: true }),
      spawnError: spawnError === undefined || "call" in spec ? undefined : explainSpawnError(spawnError, spec),
      stdout: cause === "overflow" ? "" : this.#stdout.join(""),
      stdoutTooLarge: cause === "overflow",
      tail: lastOf(recent, TAIL_CHARACTERS).split("\n").slice(-TAIL_LINES).join("\n"),
      call,
      recent: this.#clipped ? `[earlier output is left out]\n${recent}` : recent,
    };
  }
}
