const EXIT_CODES = { SIGHUP: 129, SIGINT: 130, SIGTERM: 143 } as const;

type Interrupt = keyof typeof EXIT_CODES;

export interface Interrupts {
  /** Aborts on the first of SIGHUP, SIGINT and SIGTERM. */
  signal: AbortSignal;
  /** Returns the shell's exit code for the signal that arrived, if one did. */
  exitCode(): number | undefined;
  /** Removes the handlers, so that these signals end the process again. */
  release(): void;
}

/**
 * Turns a request to end this process into an abort. A repeat changes nothing: wrappers such as npx pass on a Ctrl-C
 * that the terminal has already delivered, and the units must still be ended.
 */
export function catchInterrupts(): Interrupts {
  const controller = new AbortController();
  let caught: Interrupt | undefined;
  const onSignal = (name: Interrupt): void => {
    caught ??= name;
    controller.abort();
  };
  const names = Object.keys(EXIT_CODES);
  for (const name of names) process.on(name, onSignal);
  return {
    signal: controller.signal,
    exitCode: () => caught && EXIT_CODES[caught],
    release() {
      for (const name of names) process.off(name, onSignal);
    },
  };
}
