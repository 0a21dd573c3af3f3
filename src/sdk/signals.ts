import type { FlowInput } from "../flow/input.ts";
import type { Kernel } from "../kernel/index.ts";
import { NO_PLAN, runsPlan } from "../runs/session.ts";

const REMEMBERED = 10_000;

/** Sends signals. A signal to a Markdown run has its secrets redacted, as it does with `pawl signal`. */
export class Signals {
  readonly #kernel: Kernel;
  /** These runs are known to be of workflows in code, so a signal to one needs no lookup first. */
  readonly #inCode = new Set<string>();
  /** Each send waits for the run's previous lookup, so that signals are stored in the order in which they were sent. */
  readonly #lookups = new Map<string, Promise<unknown>>();

  constructor(kernel: Kernel) {
    this.#kernel = kernel;
  }

  /** Records that the run belongs to a workflow in code. */
  markAsCode(id: string): void {
    if (this.#inCode.size >= REMEMBERED) this.#inCode.clear();
    this.#inCode.add(id);
  }

  async send(id: string, name: string, data: unknown): Promise<void> {
    const before = this.#lookups.get(id);
    if (!before && this.#inCode.has(id)) return this.#kernel.signal(id, name, data);
    const lookup = Promise.allSettled([before]).then(() => this.#redact(id, data));
    this.#lookups.set(id, lookup);
    const stored = await lookup.finally(() => this.#lookups.get(id) === lookup && this.#lookups.delete(id));
    return this.#kernel.signal(id, name, stored);
  }

  async #redact(id: string, data: unknown): Promise<unknown> {
    if (!runsPlan(await this.#kernel.get(id))) {
      this.markAsCode(id);
      return data;
    }
    const { plan: hash } = (await this.#kernel.value(id, 1)) as FlowInput;
    if (hash === NO_PLAN) return data;
    const { redactFor } = await import("./redact.ts");
    return redactFor((await this.#kernel.blob(hash)) ?? "", hash, data);
  }
}
