import type { KernelContext } from "../runtime/context.ts";
import { ANNOUNCED_FOR_MS, announceAttendant, forgetExpiredWorkers } from "../state/queues.ts";

/**
 * Records which runs this process waits for, so that a run which nobody holds is not said to need a worker. The record
 * is only for display, so a write that fails is ignored here: the run's own writes report the fault.
 */
export class Attendance {
  readonly #context: KernelContext;
  /** By run, its attendants in this process. */
  readonly #runs = new Map<string, Set<object>>();
  /** The runs that the next commit is to record or forget. */
  #next: { ids: Set<string>; written: Promise<void> } | undefined;
  #renewal: NodeJS.Timeout | undefined;

  constructor(context: KernelContext) {
    this.#context = context;
  }

  /** The record is in the next commit, so it is durable no later than a write that is asked for after this call. */
  enter(id: string, attendant: object): void {
    const attendants = this.#runs.get(id) ?? new Set();
    if (attendants.size === 0) this.#write(id);
    this.#runs.set(id, attendants.add(attendant));
    this.#renewal ??= setInterval(() => this.#renew(), ANNOUNCED_FOR_MS / 3).unref();
  }

  /** It writes nothing for an attendant that never entered. */
  async leave(id: string, attendant: object): Promise<void> {
    const attendants = this.#runs.get(id);
    if (!attendants?.delete(attendant) || attendants.size > 0) return;
    this.#runs.delete(id);
    if (this.#runs.size === 0) {
      clearInterval(this.#renewal);
      this.#renewal = undefined;
    }
    await this.#write(id);
  }

  #renew(): void {
    for (const id of this.#runs.keys()) this.#write(id);
    // A process that was killed has left its records behind.
    this.#context.store.write(forgetExpiredWorkers).catch(() => {});
  }

  /** All the runs of one commit share its statements. */
  #write(id: string): Promise<void> {
    if (!this.#next) {
      const { store, claimant } = this.#context;
      const ids = new Set<string>();
      const close = (): void => {
        if (this.#next?.ids === ids) this.#next = undefined;
      };
      const writing = store.write((tx) => {
        close();
        const attended = [...ids].filter((each) => this.#runs.has(each));
        const left = [...ids].filter((each) => !this.#runs.has(each));
        return announceAttendant(tx, claimant.owner, attended, left);
      });
      this.#next = { ids, written: writing.catch(close) };
    }
    this.#next.ids.add(id);
    return this.#next.written;
  }
}
