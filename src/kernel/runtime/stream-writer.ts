import { PawlError } from "../../base/errors.ts";
import { NonRetryableError } from "../state/errors.ts";
import { appendChunk } from "../state/streams.ts";
import type { OpenStep } from "./open-step.ts";

const MAX_CHUNK_BYTES = 2 ** 20;

/** Writes one attempt's chunks. They go through the journal, so each is durable no later than the attempt's result. */
export class StreamWriter {
  /** Why a chunk could not be stored. It fails the attempt, since the write may not have been awaited. */
  refusal: unknown;
  /**
   * Whether the attempt has ended. An attempt that timed out may still be running, and must not write among the next
   * attempt's chunks.
   */
  isClosed = false;
  readonly #step: OpenStep;
  #isFirst = true;
  #stored: number | undefined;

  constructor(step: OpenStep) {
    this.#step = step;
  }

  write(chunk: unknown): Promise<void> {
    const written = this.#write(chunk);
    // A write need not be awaited, so its rejection must not end the process.
    written.catch(() => {});
    return written;
  }

  async #write(chunk: unknown): Promise<void> {
    const { execution, name: step } = this.#step;
    const { journal, signal, run } = execution;
    signal.throwIfAborted();
    if (this.isClosed) throw new PawlError("STREAM_CLOSED", `Step ${step} wrote a chunk after its attempt had ended`);
    const given = { run: run.id, step, value: this.#encode(chunk), isFirst: this.#isFirst };
    this.#isFirst = false;
    const stored = (): number | undefined => this.#stored;
    let offset = 0;
    await untilAborted(
      signal,
      journal.attach(function* (tx) {
        offset = yield* appendChunk(tx, { ...given, stored: stored() });
      }),
    );
    this.#stored = offset + 1;
  }

  #encode(chunk: unknown): string {
    const { execution, name } = this.#step;
    // A gap would mislead the stream's readers, so no chunk is accepted after a refused one.
    if (this.refusal) throw this.refusal;
    try {
      const text = execution.group.context.values.encode(chunk ?? null, `A chunk of step ${name}`) as string;
      if (Buffer.byteLength(text) <= MAX_CHUNK_BYTES) return text;
      throw new NonRetryableError(`A chunk of step ${name} is larger than the limit of 1 MiB`, {
        code: "VALUE_INVALID",
        hint: "Write it as several chunks.",
      });
    } catch (error) {
      this.refusal = error;
      throw error;
    }
  }
}

/**
 * Rejects on abort. The journal never resolves once the lease is lost, and a step that awaits a write must still end.
 */
function untilAborted(signal: AbortSignal, work: Promise<void>): Promise<void> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    signal.addEventListener("abort", abort);
    work.then(() => resolve(signal.removeEventListener("abort", abort)));
  });
}
