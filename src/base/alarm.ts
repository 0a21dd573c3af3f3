/**
 * Wakes a sleeping loop. If it rings while the loop is awake, the next `wait` returns at once, so no wake-up is lost.
 */
export class Alarm {
  #rung = false;
  #wake: (() => void) | undefined;

  /** True while the loop is waiting and nothing has rung. */
  get isQuiet(): boolean {
    return this.#wake !== undefined && !this.#rung;
  }

  ring(): void {
    this.#rung = true;
    this.#wake?.();
  }

  async wait(atMostMs?: number): Promise<void> {
    let timer: NodeJS.Timeout | undefined;
    if (!this.#rung) {
      await new Promise<void>((wake) => {
        this.#wake = wake;
        if (atMostMs !== undefined) timer = setTimeout(wake, atMostMs);
      });
    }
    clearTimeout(timer);
    this.#wake = undefined;
    this.#rung = false;
  }
}
