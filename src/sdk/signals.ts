import type { FlowInput } from "../flow/input.ts";
import type { Kernel } from "../kernel/index.ts";
import { NO_PLAN, runsPlan } from "../runs/session.ts";

const REMEMBERED = 10_000;

/** Sends signals. One to a Markdown run is redacted, as `pawl signal` would have it. */
export class Signals {
  readonly #kernel: Kernel;
  /** A signal to one of these needs no look at the run first. */
  readonly #inCode = new Set<string>();
  /** The last look at each run, so that its signals are stored in the order in which they were sent. */
  readonly #looks = new Map<string, Promise<unknown>>();

  constructor(kernel: Kernel) {
    this.#kernel = kernel;
  }

  /** The run is one of a workflow in code. */
  knowAsCode(id: string): void {
    if (this.#inCode.size >= REMEMBERED) this.#inCode.clear();
    this.#inCode.add(id);
  }

  async send(id: string, name: string, data: unknown): Promise<void> {
    const before = this.#looks.get(id);
    if (!before && this.#inCode.has(id)) return this.#kernel.signal(id, name, data);
    const look = Promise.allSettled([before]).then(() => this.#redact(id, data));
    this.#looks.set(id, look);
    const stored = await look.finally(() => this.#looks.get(id) === look && this.#looks.delete(id));
    return this.#kernel.signal(id, name, stored);
  }

  async #redact(id: string, data: unknown): Promise<unknown> {
    if (!runsPlan(await this.#kernel.get(id))) {
      this.knowAsCode(id);
      return data;
    }
    const { plan: hash } = (await this.#kernel.value(id, 1)) as FlowInput;
    if (hash === NO_PLAN) return data;
    const { redactFor } = await import("./redact.ts");
    return redactFor((await this.#kernel.blob(hash)) ?? "", hash, data);
  }
}
