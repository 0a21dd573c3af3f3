import type { Json } from "../../base/json.ts";
import { MAX_VALUE_BYTES, WorkflowError } from "../../kernel/index.ts";

/** The results of a map's items. Their size is tracked as they arrive, so that a map too large to store stops early. */
export class Results {
  /** This never resets, because items may have been skipped while it was true. */
  isTooLarge = false;
  /** The value of a failed item is null. */
  readonly #values: Json[];
  readonly #sizes: Uint32Array;
  #bytes = 0;

  constructor(count: number) {
    this.#values = Array(count).fill(null);
    this.#sizes = new Uint32Array(count);
  }

  get(index: number): Json {
    return this.#values[index] as Json;
  }

  set(index: number, value: Json): void {
    const size = Buffer.byteLength(JSON.stringify(value)) + 1;
    this.#bytes += size - (this.#sizes[index] as number);
    this.#sizes[index] = size;
    this.#values[index] = value;
    this.isTooLarge ||= this.#bytes > MAX_VALUE_BYTES;
  }

  all(): Json[] {
    if (!this.isTooLarge) return this.#values;
    const message = `Its results are together larger than the limit of ${MAX_VALUE_BYTES / 2 ** 20} MiB`;
    throw new WorkflowError(message, {
      code: "MAP_TOO_LARGE",
      hint: "Have each item write to a file and give that file's path, then use `pawl rerun`.",
    });
  }
}
