/** Wakes a loop that naps. A ring while it is awake ends its next nap at once, so none is lost. */
export class Alarm {
  #rung = false;
  #wake: (() => void) | undefined;

  /** Whether the loop is napping, with no reason to wake. */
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
